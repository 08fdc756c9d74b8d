// The words and colours for how a run went, and for where a step's answer came from.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { badge } from "./widgets.js";

export const STATUSES = {
  ok: ["OK", "ok", "good"],
  errors: ["Had errors", "warning", "warn"],
  failed: ["Failed", "failed", "bad"],
  recording: ["Recording", "recording", "accent"],
  interrupted: ["Interrupted", "interrupted", "warn"],
  unreadable: ["Unreadable", "failed", "bad"],
};

const ORIGINS = {
  replayed: ["", "Answered from the run that this one was made from"],
  edited: ["warn", "This answer was written by hand"],
  live: ["accent", "Answered by the provider"],
};

export function status(name) {
  if (!name) return h("span.status.faint", "…");
  const [label, symbol, tone] = STATUSES[name];
  return h("span.status", { class: `${tone} is-${name}` }, icon(symbol), h("span", label));
}

/** "Live" is said only in a run where some steps are not. */
export function stepBadges(entry, mixed) {
  const origin = entry.ending !== "blocked" && (mixed || entry.origin !== "live") && ORIGINS[entry.origin];
  return [
    entry.status >= 400 && entry.ending !== "blocked" && badge(String(entry.status), "bad"),
    entry.ending && entry.ending !== "complete" && badge(entry.ending, entry.error ? "bad" : "warn"),
    entry.shortfall && badge(entry.shortfall.label, "warn", entry.shortfall.why),
    entry.kind === "recorded" && badge("recorded", "", "A recorded tool: a replay gives its result and does not run it"),
    origin && badge(entry.origin, ...origin),
    entry.accepted && badge("accepted", "warn", "This answer was given to another request, and was accepted for this one"),
    entry.placeholders && badge("placeholder", "warn", `A replay may have to serve a placeholder for a value in this answer: ${entry.placeholders.map(({ rule }) => rule).join(", ")}`),
    entry.unreplayable && badge("not replayable", "warn", entry.unreplayable),
  ];
}
