// The waterfall: one row for each step, tool and mark, on one scale of time.

import { fill, h } from "../base/dom.js";
import { cost, duration, tokens } from "../base/format.js";
import { icon } from "../base/icons.js";
import { brief } from "../base/json.js";
import { stepBadges } from "../base/status.js";
import { oneLine } from "../base/text.js";
import { badge, localLink } from "../base/widgets.js";
import { windowedList } from "../base/windowed.js";

const LEGEND = [["model wait", "to first token"], ["model", "model"], ["http", "request"], ["tool", "tool in the agent"], ["error", "error"]];

export function timeline(linkTo, signal, widen) {
  let [run, start, span] = [null, 0, 1];
  const axis = h(".axis");
  const list = windowedList({ label: "Timeline", height: 46, render: row, signal });
  const figures = [h("span.figure.when-wide", "Tokens"), h("span.figure.when-wide", "Cost"), h("span.figure", "Took")];
  const head = h(".entry.head", h("span.what", "Timeline"), axis, figures);
  const legend = h("footer.legend", LEGEND.map(([kind, label]) => h("span", h("i.bar", { class: kind }), label)), widen);
  const element = h("section.timeline", head, list.element, legend);
  const percent = (time) => `${(100 * time) / span}%`;

  function bar(entry) {
    const left = percent(entry.started_us - start);
    if (entry.kind === "mark") return h("i.pin", { style: { left } });
    const isOpen = entry.duration_us === undefined;
    const took = entry.duration_us ?? start + span - entry.started_us;
    const waited = entry.first_token_us && h("i.wait", { style: { width: `${Math.min(100, (100 * entry.first_token_us) / took)}%` } });
    const title = `Began at ${duration(entry.started_us - start)}${waited ? `, first token after ${duration(entry.first_token_us)}` : ""}`;
    const kinds = `${entry.kind} ${entry.error ? "error" : ""} ${isOpen ? "open" : ""}`;
    return h("i.bar", { class: kinds, title, style: { left, width: percent(took) } }, waited);
  }

  function row(entry) {
    const said = entry.error || (entry.kind === "model" ? entry.text : brief(entry.text ?? ""));
    const badges = [stepBadges(entry, run.mixed), entry.kind === "tool" && entry.error && badge("failed", "bad")];
    const label = h(".label", h(".line", h("span.name.clip", oneLine(entry.name ?? "")), badges), h(".said.clip", oneLine(said ?? "")));
    return localLink(
      ".entry.row",
      linkTo(entry.key),
      { class: `is-${entry.kind} ${entry.error ? "has-error" : ""}`, "data-key": entry.key },
      h(".what", h("span.number", entry.step && String(entry.step)), h("span.symbol", icon(entry.kind)), label),
      h(".track", bar(entry)),
      h("span.figure.when-wide", tokens(entry.tokens)),
      h("span.figure.when-wide", cost(entry.cost)),
      h("span.figure", duration(entry.duration_us)),
    );
  }

  function show(newRun) {
    run = newRun;
    start = run.entries[0]?.started_us ?? 0;
    const end = run.entries.reduce((latest, entry) => Math.max(latest, entry.started_us + (entry.duration_us ?? 0)), start);
    const isOpen = run.entries.some((entry) => entry.step && entry.duration_us === undefined);
    span = Math.max(1, ((isOpen ? Math.max(end, run.duration_us) : end) - start) * (isOpen ? 1.1 : 1));
    const tick = tickFor(span);
    element.style.setProperty("--tick", percent(tick));
    const times = Array.from({ length: Math.ceil((span * 0.92) / tick) }, (_, index) => index * tick);
    fill(axis, span >= 1000 && times.map((time) => h("span", { style: { left: percent(time) } }, time ? duration(time).replace(/\.0+ |(\.\d)0 /, "$1 ").replace(/ 0[sm]$/, "") : "0")));
    list.show(run.entries);
  }

  return { element, show, select: list.select };
}

/** A round length of time, of which at most four fit. */
function tickFor(span) {
  const unit = span > 4 * 1800e6 ? 3600e6 : span > 4 * 30e6 ? 60e6 : 1;
  const power = 10 ** Math.max(0, Math.floor(Math.log10(span / unit / 4)));
  return [1, 2, 5, 10].map((factor) => factor * power * unit).find((tick) => span / tick <= 4);
}
