// The requests that one Resend form has sent, the latest first. Each has its own place, so no answer replaces another.

import { fill, h } from "../base/dom.js";
import { cost, costNote, duration, number } from "../base/format.js";
import { post } from "../base/source.js";
import { inline, oneLine, prose } from "../base/text.js";
import { badge, disclosure, facts, heading, notice, sentence } from "../base/widgets.js";
import { sideBySide } from "../compare/changes.js";
import { part } from "../step/parts.js";
import { errorText, shortfallNotice, sources } from "../step/remarks.js";

const TOOL_CHANGES = { tools: "calls other tools", arguments: "other arguments" };
// A browser opens six connections to one server. Cancel, and the rest of the page, need the others.
const MOST_WAITING = 4;

let waiting = 0;

/** `edits` are pairs of a label and a value, which say how this request differs from the recorded one. */
export async function attempt(list, request, host, edits) {
  list.querySelector(":scope > .notice")?.remove();
  if (waiting >= MOST_WAITING) return list.prepend(notice("warn", `Not sent: ${waiting} requests are still waiting. Cancel one, or wait for its answer.`));
  const id = crypto.randomUUID();
  const cancel = h("button.button", { type: "button", onclick: () => post("cancel", { id }).catch(() => {}) }, "Cancel");
  const body = h(".stack", h(".waiting", h("p.faint", `Waiting for ${host}…`), cancel));
  const changed = edits.length > 0 ? `changed ${edits.map(([label]) => label).join(", ")}` : "as recorded";
  const summary = [h("strong", `Resend ${list.children.length + 1}`), h("span.clip", oneLine(changed))];
  const values = () => h("dl.fields", edits.map(([label, value]) => [h("dt", inline(label)), h("dd", prose(value, 4))]));
  const element = h("section.attempt", edits.length > 0 ? disclosure(".line-item", summary, values) : h(".line.faint", summary), body);
  list.prepend(element);
  element.scrollIntoView({ block: "nearest" });
  waiting++;
  fill(body, await post("resend", { ...request, id }).then(answers, (error) => notice("bad", sentence(error.message))).finally(() => waiting--));
  if (list.firstChild === element && !document.activeElement.matches("input, textarea")) element.scrollIntoView({ block: "nearest" });
}

function answers({ old, new: [fresh], spans, cancelled }) {
  const stopped = cancelled && notice("warn", "Cancelled", "The provider may still charge for what it had done.");
  if (cancelled && !fresh.text && !fresh.tool_calls.length && !fresh.other_parts.length) return stopped;
  // Marking words helps only while the two answers still have most of them in common.
  const common = spans.reduce((sum, [kind, text]) => sum + (kind === "same" ? text.length : 0), 0);
  const [ours, theirs] = common > Math.max(old.text.length, fresh.text.length) / 2 ? sideBySide(spans) : [old, fresh].map(({ text }) => prose(text, 30));
  const change = TOOL_CHANGES[fresh.tool_change];
  // An answer that was cancelled needs no second notice, and the calls that it had not made yet are no change.
  const answer = cancelled ? side("New", { ...fresh, shortfall: null }, theirs, badge("unfinished", "warn")) : side("New", fresh, theirs, change && badge(change, "warn"));
  return [stopped, h(".sides", side("Recorded", old, ours), answer)];
}

function side(title, answer, text, remark) {
  const calls = answer.tool_calls.map((call) => part({ kind: "tool call", name: call.name, text: call.arguments }));
  const [reasoning, others] = [true, false].map((is) => answer.other_parts.filter((each) => (each.kind === "reasoning") === is).map((each) => part(each)));
  const isError = answer.status >= 400 && answer.inner_errors;
  const content = [...reasoning, answer.text && text, ...others, ...calls].filter(Boolean);
  const figures = facts([
    ["Took", answer.seconds >= 0.001 && duration(answer.seconds * 1e6)],
    ["Tokens in", number(answer.usage?.input)],
    ["Tokens out", number(answer.usage?.output)],
    ["Cost", cost(answer.cost), costNote(answer)],
  ]);
  return h(
    ".stack",
    heading(title, h("small", inline(answer.model ?? "")), answer.status >= 400 && badge(String(answer.status), "bad"), remark),
    answer.fault && notice("bad", "No whole answer came", answer.fault),
    shortfallNotice(answer),
    isError ? notice("bad", "The call failed", errorText(answer.text, answer)) : content.length > 0 && h(".card.stack", content),
    sources(answer),
    figures,
  );
}
