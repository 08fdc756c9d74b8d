// Changing a request and sending it again. This is the only part of the viewer that goes live.

import { h } from "../base/dom.js";
import { members, withEscapes } from "../base/json.js";
import { inline } from "../base/text.js";
import { lastOf, sentence } from "../base/widgets.js";
import { attempt } from "./attempts.js";
import { editor, field, keptForm, preview, warnings } from "./form.js";

export const resendTab = keptForm("resend", async (step, _, target) => {
  const prompt = step.call?.prompt;
  const editors = [];
  /** `toJson` makes the JSON that goes to `place` out of the text in the editor. */
  function editable(label, place, value, toJson, selector = "", caption = null) {
    const area = editor(value, selector);
    editors.push({ label, place, area, toJson });
    return field(label, caption ? h("", caption, area) : area);
  }
  const texts = (prompt?.messages ?? []).flatMap(({ role, parts }) => parts.filter((each) => each.text_place.length).map((each) => ({ role, ...each })));
  const opening = Math.min(3, texts.findIndex((each) => each.role !== "system") + 1);
  function message({ role, kind, name, text, text_place: place }) {
    const verb = { "tool call": "calls", "tool result": "result of" }[kind];
    // A tool's arguments are JSON inside a string, and must stay JSON.
    const toJson = (edited) => JSON.stringify(kind === "tool call" && members(text) ? withEscapes(edited) : edited);
    return editable(sentence(role), place, text, toJson, verb ? ".mono" : "", verb && name && h("p.note.caption", verb, " ", h("code", inline(name))));
  }
  const header = h("input.mono", { type: "password", autocomplete: "one-time-code", placeholder: "Authorization: Bearer KEY (optional, and never stored)" });
  const parameters = (members(prompt?.parameters ?? "") ?? []).map(([key, json]) => editable(key, [key], json, withEscapes, ".mono"));
  const path = h("input.mono", { placeholder: "$.temperature", "aria-label": "JSONPath of another value" });
  const value = h("input.mono", { placeholder: "0.2", "aria-label": "Its new value, as JSON" });
  const form = h(
    "form.form",
    { onsubmit: (event) => event.preventDefault() },
    texts.slice(0, opening).map(message),
    lastOf(texts.slice(opening), 3, "messages", message),
    h(".parameters", prompt && editable("model", ["model"], prompt.model, JSON.stringify, ".mono"), parameters),
    field(prompt ? "Also set" : "Set", h(".pair", path, h("span", "="), value)),
    field("Header", header),
  );
  const [plan, outcome] = [h(".stack.plan"), h(".stack.outcome", { "aria-live": "polite" })];

  function edits() {
    const edited = editors.filter(({ area }) => area.isEdited()).map(({ label, place, area, toJson }) => ({ label, place, text: area.value, json: toJson(area.text()) }));
    const other = path.value.trim();
    return other ? [...edited, { label: other, place: other, text: value.value, json: value.value }] : edited;
  }

  function drawPlan({ method, url, host, warnings: texts }, asked) {
    async function onclick() {
      button.disabled = true; // A second click would be paid for too. An edit brings a new button.
      await attempt(outcome, { ...asked, url }, host, edits().map(({ label, text }) => [label, text]));
      button.disabled = false;
    }
    const button = h("button.button.primary", { type: "button", onclick }, "Send");
    const where = h("", h("p.request-line", h("strong", method), " ", inline(url)), h("p.note", "This goes live, and may cost money or have effects. The run stays as it is."));
    return [warnings(texts), h(".send", where, button)];
  }

  const request = () => ({ ...target, step: step.step, changes: edits().map(({ place, json }) => [place, json]), header: header.value });
  await preview(form, plan, "plan", request, drawPlan);
  return [h("p.note", "Change a message or a parameter, and send this one request again, without the agent."), form, plan, outcome];
});
