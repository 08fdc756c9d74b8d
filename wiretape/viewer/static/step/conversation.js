// A model call as the model saw it. What an earlier call had already sent is a line for each message.

import { href } from "../base/address.js";
import { h } from "../base/dom.js";
import { counted } from "../base/format.js";
import { brief, code, data } from "../base/json.js";
import { oneLine, prose } from "../base/text.js";
import { disclosure, heading, lastOf, localLink, notice, sentence } from "../base/widgets.js";
import { part } from "./parts.js";
import { errorText, shortfallNotice, sources } from "./remarks.js";

// The instructions and the task stay in sight however long the conversation grows.
const OPENING = 2;

export function conversation(step, run) {
  const { prompt, continues, old_messages: old, changed_messages: changed } = step.call;
  const isNew = (_, index) => index >= old || changed.includes(index);
  const [earlier, added] = [prompt.messages.filter((each, index) => !isNew(each, index)), prompt.messages.filter(isNew)];
  const link = () => localLink("", href("run", run.name, continues), `step ${continues}`);
  const title = !continues ? "Prompt" : added.length ? ["New since ", link()] : ["Nothing new since ", link()];
  return [
    h(".stack.context", setting(prompt), earlier.slice(0, OPENING).map(oldMessage), lastOf(earlier.slice(OPENING), 3, "messages", oldMessage)),
    h("section.new", heading(title, added.length > 0 && h("small", counted(added.length, "message"))), lastOf(added, 30, "messages", message)),
    h("section.answer", heading("Answer"), answer(step, run)),
  ];
}

/** `layout` is as for `part`. */
export function answer({ call, ending }, run = null, layout = {}) {
  const { completion } = call;
  const unended = run?.state === "recording" ? "The answer is still coming." : "The answer had not ended.";
  const isOpen = ending === "still open";
  return [
    shortfallNotice(call),
    completion.parts.length > 0 && h(".card.stack", (call.citations?.length ? joined(completion.parts) : completion.parts).map((each) => part(each, 40, layout))),
    completion.error && notice("bad", completion.parts.length ? "The answer broke off" : "The call failed", errorText(completion.error, call)),
    !completion.error && (isOpen || !completion.parts.length) && h("p.faint", isOpen ? unended : "The answer is empty."),
    sources(call),
  ];
}

/** A provider cuts its text wherever a citation begins or ends, even inside a sentence. */
function joined(parts) {
  const whole = [];
  for (const each of parts) {
    if (each.kind === "text" && whole.at(-1)?.kind === "text") whole.at(-1).text += each.text;
    else whole.push({ ...each });
  }
  return whole;
}

function setting({ tools, parameters: json }) {
  const line = (label, text, content) => disclosure(".line-item", [h("span.role", label), h("span.clip", oneLine(text))], content);
  return [
    json !== "{}" && line("Parameters", brief(json), () => data(json)),
    tools.length > 0 && line(counted(tools.length, "tool"), tools.map((tool) => tool.name).join(", "), () => h(".stack", tools.map(offered))),
  ];
}

export function offered({ name, description, schema }) {
  const summary = [h("code", oneLine(name)), h("span.clip", oneLine(description))];
  return disclosure(".line-item", summary, () => h(".stack", prose(description), schema && code(schema)));
}

function message({ role, parts }) {
  const lines = role === "system" || role === "assistant" ? 4 : 10;
  return h(".message", { class: `from-${role}` }, h("span.role", sentence(role)), h(".stack", parts.map((each) => part(each, lines))));
}

function oldMessage({ role, parts }) {
  const summary = [h("span.role", sentence(role)), h("span.clip", oneLine(parts.map(gist).join(" · ")))];
  return disclosure(".line-item.old", summary, () => h(".stack", parts.map((each) => part(each))));
}

function gist({ kind, name, text, filename }) {
  if (kind === "tool call") return `${name}(${brief(text)})`;
  if (kind === "tool result") return `${name || "result"} → ${brief(text)}`;
  return kind === "text" && !filename ? text : `[${filename || name || kind}]`;
}
