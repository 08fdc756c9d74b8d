// Editing an answer or a tool's result, for the command that forks the run with it. The viewer never runs that command.

import { fill, h } from "../base/dom.js";
import { brief, indented, members, onOneLine } from "../base/json.js";
import { post } from "../base/source.js";
import { oneLine } from "../base/text.js";
import { command, heading } from "../base/widgets.js";
import { editor, field, keptForm, preview, warnings } from "./form.js";

const FAULTS = { 429: "429: too many requests", 500: "500: a server error", reset: "A reset connection", timeout: "No answer", cut: "Half an answer" };
const TOLERANCES = { none: "none: every request must be as recorded", noise: "noise: times, ids and paths may differ", tools: "tools: whatever a tool returns may differ too" };
const TOOL_FAULTS = { 500: "An error", timeout: "No answer" };

// A choice is `{value, label, note, fields, edits}`: one thing that the fork can do at the step.
export const forkTab = keptForm("fork", async (step, entry, target) => {
  const changed = () => form.dispatchEvent(new Event("input", { bubbles: true }));
  const isModel = step?.call?.kind === "model";
  const told = isModel || !step ? await post("results", { ...target, key: entry.key }) : { step: step.step, results: [] };
  const choices = [step && answerChoice(step, changed), told.results.length > 0 && resultChoice(told), isModel && freshChoice(step)].filter(Boolean);
  const faults = step ? faultChoices(step) : [];
  if (!choices.length && !step) return h("p.faint", "This tool's result is in a form that a fork cannot replace.");

  const option = ({ value, label }) => h("option", { value }, label);
  const mode = h("select", { oninput: showChoice }, choices.map(option), step && h("optgroup", { label: "A failure, once" }, faults.map(option)));
  if (isModel && !canBeWritten(step.call.completion)) mode.value = "afresh";
  const chosen = () => [...choices, ...faults].find((choice) => choice.value === mode.value);
  const folder = h("input.mono", { spellcheck: "false", placeholder: "The one that you run the command in" });
  const [note, output] = [h("p.note"), h(".stack.fork-command")];
  const tolerate = h("select", Object.entries(TOLERANCES).map(([value, label]) => option({ value, label })));
  tolerate.value = ""; // The server's first answer says where it starts.
  const folderNote = h("p.note.folder-note", { hidden: true });
  const form = h(".form", step && field("Gets", mode), choices.map((choice) => choice.fields), field("Tolerate", tolerate), field("Folder", h("", folder, folderNote)));

  function showChoice() {
    for (const choice of choices) if (choice.fields) choice.fields.hidden = choice !== chosen();
    note.textContent = `${chosen().note} What follows is kept as a new run.`;
  }

  function draw(fork) {
    if (fork.folder) folder.placeholder = fork.folder;
    if (!tolerate.value) tolerate.value = fork.tolerate;
    fill(folderNote, oneLine(fork.folder_note)).hidden = !fork.folder_note;
    return [heading("Run this in a terminal"), command(fork.command), h("p.note", fork.note), warnings(fork.warnings)];
  }

  showChoice();
  await preview(form, output, "fork-command", () => ({ ...target, step: told.step, edits: chosen().edits(), tolerate: tolerate.value, folder: folder.value }), draw);
  return [note, form, output];
});

function answerChoice({ step, call }, changed) {
  if (call?.kind === "model") return modelsAnswer(step, call, changed);
  if (call?.kind !== "recorded" && !(call?.tool && call.result.length > 0)) return null;
  const said = editor(call.kind === "recorded" ? recordedResult(call) : words(call.result), ".mono");
  const outcome = call.tool_kind === "command" ? "The command prints this, and exits with 0." : "The tool returns this.";
  const note = `Replay the agent up to step ${step}. ${outcome}`;
  return { value: "answer", label: "This result", note, fields: field("Result", said), edits: () => [["say", said.text()]] };
}

/** A function's result is JSON, and a fork takes one that was text without its quotes. */
function recordedResult({ tool_kind: kind, result }) {
  if (kind === "command") return result;
  return result.startsWith('"') ? JSON.parse(result) : indented(result);
}

const words = (parts) => parts.filter((each) => each.kind === "text").map((each) => each.text).join("");

const isAgentsCall = (part) => part.kind === "tool call" && !part.by_provider;

/** A failed call has no answer to start from, and a fork writes a tool's arguments only as a JSON object. */
function canBeWritten({ parts }) {
  const calls = parts.filter(isAgentsCall);
  return calls.length > 0 ? calls.every(({ text }) => !text || members(text)) : words(parts) !== "";
}

function modelsAnswer(step, { completion, prompt }, changed) {
  const [say, calls, list] = [editor(words(completion.parts)), [], h(".stack")];
  function addCall({ name, text }) {
    const call = { name: h("input.mono", { value: name, "aria-label": "Tool" }), json: editor(indented(text), ".mono") };
    call.json.setAttribute("aria-label", "Arguments, as JSON");
    const remove = h("button.button.quiet", { type: "button", onclick: () => changed(calls.splice(calls.indexOf(call), 1), row.remove()) }, "Remove");
    const row = h(".field", h("span.role", "Calls"), h(".stack", h(".pair", call.name, remove), call.json));
    calls.push(call);
    list.append(row);
  }
  completion.parts.filter(isAgentsCall).forEach(addCall);
  const blank = { name: prompt?.tools[0]?.name ?? "", text: "{}" };
  const add = h(".field", h("span"), h("button.more", { type: "button", onclick: () => changed(addCall(blank)) }, "Add a tool call"));
  const edits = () => [...(say.value || !calls.length ? [["say", say.text()]] : []), ...calls.map(({ name, json }) => ["call", `${name.value}:${onOneLine(json.value)}`])];
  const note = `Replay the agent up to step ${step}, and give it this answer there.`;
  return { value: "answer", label: "This answer", note, fields: h(".stack", field("Says", say), list, add), edits };
}

/** Only the results that were edited are replaced, since replacing one also clears its error flag. */
function resultChoice({ step, results }) {
  const areas = results.map((result) => editor(result.text, ".mono"));
  const caption = ({ tool, arguments: asked }) => tool && h("p.note.caption.clip", h("code", oneLine(`${tool}(${brief(asked)})`)));
  const fields = h(".stack", results.map((result, index) => field("Result", h("", caption(result), areas[index]))));
  const edits = () => results.flatMap(({ number }, index) => (areas[index].isEdited() ? [["result", areas[index].text(), number]] : []));
  const note = `Replay the agent up to step ${step}, tell the model the edited result, and ask it afresh. The agent's tool still runs.`;
  return { value: "result", label: "A fresh answer, to another tool result", note, fields, edits };
}

function freshChoice({ step }) {
  return { value: "afresh", label: "A fresh answer from the model", note: `Replay the agent up to step ${step}, and ask the model afresh.`, edits: () => [] };
}

function faultChoices({ step, call }) {
  const note = `Replay the agent up to step ${step}, and have that step fail once.`;
  return Object.entries(call?.kind === "recorded" ? TOOL_FAULTS : FAULTS).map(([value, label]) => ({ value, label, note, edits: () => [["fail", value]] }));
}
