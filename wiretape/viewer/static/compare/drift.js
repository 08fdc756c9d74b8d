// What a replay tolerated, by kind.

import { href } from "../base/address.js";
import { h } from "../base/dom.js";
import { counted, number } from "../base/format.js";
import { inPortions } from "../base/patch.js";
import { inline, prose } from "../base/text.js";
import { badge, emptyState, heading, localLink, sentence } from "../base/widgets.js";
import { change } from "./changes.js";

const AT_ONCE = 10;

export function driftContent({ drift, runs }) {
  if (drift.count === 0 && drift.disregarded.length === 0) return emptyState("Nothing was tolerated", "No hit needed a rule or --tolerate.");
  const stepLink = ({ run, step, pair }) => {
    const words = inline(runs.length > 1 ? `${run}, step ${step}` : `Step ${step}`);
    return pair === null ? h("span", words) : localLink(".step-link", href("report", pair + 1), words);
  };
  const disregarded = ({ title, hits }) => h("section.stack", heading(title), h("dl.tally.card", hits.map(([name, count]) => [h("dt", h("code", inline(name))), h("dd", counted(count, "hit"))])));
  return [driftSections(drift.kinds, stepLink), drift.disregarded.map(disregarded)];
}

/** What is not noise comes first. `stepLink` is left out where all of it is from one step. */
export function driftSections(kinds, stepLink = null) {
  const [noise, others] = [true, false].map((wanted) => kinds.filter((kind) => kind.is_noise === wanted));
  const total = (some) => number(some.reduce((sum, kind) => sum + kind.count, 0));
  const changed = (entry) => change(entry.change, ["Recorded", "Received"], stepLink?.(entry));
  const changes = (kind) => [inPortions(kind.entries, AT_ONCE, "more difference", changed), unlisted(kind)];
  return [
    others.length > 0 && h("section.stack.not-noise", heading("Not noise", badge(total(others), "warn")), h("p.note", "These differ in substance. The agent was given the recorded answer all the same. Of a result in several parts, only the first text that differs is shown."), others.map(changes)),
    noise.length > 0 && h("section.stack.noise", heading("Noise", badge(total(noise))), h("p.note", "These change from run to run. Each is listed once, at the first step that had it."), noise.map((kind) => table(kind, stepLink))),
  ];
}

function table(kind, stepLink) {
  const value = (text) => h(".mono", text ? prose(text, 4) : h("span.faint", "Not there"));
  const row = (entry) => h(".drift-row", h("", stepLink?.(entry), h("code.faint", inline(entry.path))), value(entry.recorded), value(entry.received));
  const head = h("header.drift-row", h("strong", inline(sentence(kind.kind)), " ", badge(number(kind.count))), h("span.role", "Recorded"), h("span.role", "Received"));
  return h(".drift-kind", head, inPortions(kind.entries, AT_ONCE, "more difference", row), unlisted(kind));
}

const unlisted = ({ count, entries }) => count > entries.length && h("p.note", `The report's file has ${number(count - entries.length)} more.`);
