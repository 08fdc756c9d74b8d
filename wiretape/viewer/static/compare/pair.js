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

export async function pairContent(comparison, pair, index) {
  const isReport = Boolean(comparison.report);
  const { changes, more } = isReport ? pair : await read("pair", { a: comparison.a, b: comparison.b, pair: index });
  const titles = isReport ? ["Recorded", "Received"] : ["A", "B"];
  const sides = isReport ? [["Recorded answer", pair.run, pair.a]] : [["Answer in A", comparison.a, pair.a], ["Answer in B", comparison.b, pair.b]];
  const answers = await Promise.all(sides.filter(([, , step]) => step).map(answerOf));
  return [
    pair.note && (pair.state === "miss" ? notice("bad", pair.note) : h("p.note", inline(pair.note))),
    changes.map((each) => change(each, titles)),
    more > 0 && h("p.note", `And ${number(more)} more. wiretape diff --json has them all.`),
    pair.advice && [heading("What to do"), h("pre.code.card", inline(pair.advice))],
    h(".sides", answers),
  ];
}

async function answerOf([title, name, number]) {
  const link = h("a", { href: href("run", name, number) }, `Open step ${number}`);
  try {
    const step = await read("step", { name, step: number });
    if (step.call?.kind === "model") return h(".stack", heading(title, link), answer(step));
    const { response } = await read("raw", { name, step: number });
    const body = response?.size > 0 ? h(".card", bodyOf(response, data, 8)) : h("p.faint", "No body.");
    return h(".stack", heading(title, link), step.failure && notice("bad", step.failure), body);
  } catch (error) {
    return h(".stack", heading(title), h("p.note", inline(error.message)));
  }
}
