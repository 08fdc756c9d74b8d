// A step beside its counterpart.

import { href } from "../base/address.js";
import { h } from "../base/dom.js";
import { number } from "../base/format.js";
import { data } from "../base/json.js";
import { read } from "../base/source.js";
import { inline } from "../base/text.js";
import { heading, notice } from "../base/widgets.js";
import { answer } from "../step/conversation.js";
import { bodyOf } from "../step/raw.js";
import { change } from "./changes.js";
import { driftSections } from "./drift.js";

/** A pair of two runs' steps. The last argument is what the `pair` route has for it. */
export async function pairContent(comparison, pair, { changes, more }) {
  const sides = [["Answer in A", comparison.a, pair.a], ["Answer in B", comparison.b, pair.b]];
  return [
    pair.note && h("p.note", inline(pair.note)),
    changes.map((each) => change(each, ["A", "B"])),
    more > 0 && h("p.note", `And ${number(more)} more. wiretape diff --json has them all.`),
    h(".sides", await Promise.all(sides.filter(([, , step]) => step).map(answerOf))),
  ];
}

/** A row of a report, with what the `report-pair` route has for it. */
export async function reportRowContent(_, row, { changes, drift, is_cut: isCut }) {
  const isMiss = row.state === "miss";
  const places = row.placeholders.map(({ rule, place, advice }) => `${rule} at ${place}. ${advice}`);
  return [
    isMiss ? notice("bad", row.note) : h("p.note", inline(row.note)),
    row.request && h("p.request", h("span.role", "Request"), h("code", inline(row.request))),
    places.length > 0 && notice("warn", "The answer was served with a placeholder, since replay had no value to put back.", places.join("\n")),
    row.caveats.map(([, said]) => notice("warn", said)),
    changes.map((each) => change(each, ["Recorded", "Received"])),
    isCut && h("p.note", `A report lists the first ${changes.length} differences of a request. There may be more.`),
    row.advice && [heading("What to do"), h("pre.code.card", inline(row.advice))],
    driftSections(drift),
    row.shown_from && h(".sides", await answerOf([isMiss ? "Recorded answer of the nearest step" : "Recorded answer", row.shown_from, row.a])),
  ];
}

async function answerOf([title, name, number]) {
  const link = h("a", { href: href("run", name, number) }, `Open step ${number}`);
  try {
    const step = await read("step", { name, step: number });
    if (step.call?.kind === "model") return h(".stack", heading(title, link), h(".stack", answer(step, null, { mayAbridge: false })));
    const { response } = await read("raw", { name, step: number });
    const body = response?.size > 0 ? h(".card", bodyOf(response, data, 8)) : h("p.faint", "No body.");
    return h(".stack", heading(title, link), step.failure && notice("bad", step.failure), body);
  } catch (error) {
    return h(".stack", heading(title), h("p.note", inline(error.message)));
  }
}
