// Editing an answer, for the command that forks the run with it. The viewer never runs that command.

import { h } from "../base/dom.js";
import { indented } from "../base/json.js";
import { command, heading } from "../base/widgets.js";
import { editor, field, preview, warnings } from "./form.js";

const FAULTS = { 429: "429: too many requests", 500: "500: a server error", reset: "A reset connection", timeout: "No answer", cut: "Half an answer" };

export async function forkTab(step, run) {
  const { call } = step;
  const isModel = call?.kind === "model";
  const parts = (isModel ? call.completion.parts : call?.tool ? call.result : null) ?? [];
  const canSay = isModel || parts.length > 0;
  const say = editor(parts.filter((each) => each.kind === "text").map((each) => each.text).join(""));
  const calls = [];
  const callList = h(".stack");

  function addCall({ name, text }) {
    const entry = [h("input.mono", { value: name, "aria-label": "Tool" }), editor(indented(text), ".mono")];
    entry[1].setAttribute("aria-label", "Arguments, as JSON");
    const remove = h("button.button.quiet", { type: "button", onclick: () => changed(calls.splice(calls.indexOf(entry), 1), row.remove()) }, "Remove");
    const row = h(".field", h("span.role", "Calls"), h(".stack", h(".pair", entry[0], remove), entry[1]));
    calls.push(entry);
    callList.append(row);
  }

  const changed = () => form.dispatchEvent(new Event("input"));
  parts.filter((each) => each.kind === "tool call" && !each.by_provider).forEach(addCall);
  const blank = { name: call?.prompt?.tools[0]?.name ?? "", text: "{}" };
  const add = isModel && h(".field", h("span"), h("button.more", { type: "button", onclick: () => changed(addCall(blank)) }, "Add a tool call"));
  const answer = h(".stack", field(isModel ? "Says" : "Result", say), callList, add);
  const option = (value, label) => h("option", { value }, label);
  const mode = h(
    "select",
    { oninput: () => (answer.hidden = mode.value !== "answer") },
    canSay && option("answer", "This answer"),
    isModel && option("afresh", "A fresh answer from the model"),
    h("optgroup", { label: "A failure, once" }, Object.entries(FAULTS).map(([value, label]) => option(value, label))),
  );
  const form = h(".form", field("Gets", mode), canSay && answer);
  const output = h(".stack.fork-command");

  function edits() {
    if (mode.value !== "answer") return mode.value === "afresh" ? [] : [["fail", mode.value]];
    const said = say.value || !calls.length ? [["say", say.value]] : [];
    return [...said, ...calls.map(([name, json]) => ["call", `${name.value}:${json.value.replace(/\n\s*/g, " ")}`])];
  }

  const draw = (fork) => [heading("Run this in a terminal"), command(fork.command), h("p.note", fork.note), warnings(fork.warnings)];
  await preview(form, output, "fork-command", () => ({ name: run.name, step: step.step, edits: edits() }), draw);
  return [h("p.note", `Replay the agent up to step ${step.step}, give it another answer there, and keep what follows as a new run.`), form, output];
}
