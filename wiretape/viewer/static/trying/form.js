// What the two ways of trying a change share.

import { fill, h } from "../base/dom.js";
import { showDialog } from "../base/keys.js";
import { post, read } from "../base/source.js";
import { notice, sentence } from "../base/widgets.js";

const PAUSE = 150;

const inUse = new Map();

/**
 * A tab's form. Once it has been typed in or used, the same elements come back for as long as the page is open, and
 * without the server, which may have stopped or lost the run.
 *
 * `draw` gets the step, the entry and `target`. That names the run in each request, and changes when it is renamed.
 */
export function keptForm(tab, draw) {
  return async (_, run, entry) => {
    const key = JSON.stringify([run.id, entry.key, tab]);
    if (inUse.has(key)) return inUse.get(key).element;
    const target = { name: run.name, recording: run.id };
    const keep = () => {
      inUse.set(key, { target, title: `${sentence(tab)} at ${entry.step ? `step ${entry.step}` : "a tool"}`, element });
      addEventListener("beforeunload", askBeforeLeaving);
    };
    const onclick = (event) => event.target.closest(".primary") && keep();
    const step = entry.step ? await read("step", { name: run.name, step: entry.step }) : null;
    const element = h(".trying", { oninput: keep, onclick }, await draw(step, entry, target));
    return element;
  };
}

/** Gives the run's name to its forms, and to those of the recordings that it replaced as `formerName`. */
export function renameForms(run, formerName) {
  for (const { target, element } of inUse.values()) {
    if (target.name === run.name || (target.recording !== run.id && target.name !== formerName)) continue;
    target.name = run.name;
    element.querySelector(".form").dispatchEvent(new Event("input")); // A fork's command has the name in it.
  }
}

/** Buttons for the forms that were used on another recording of this name. False if there are none. */
export function earlierForms({ name, id }) {
  const earlier = [...inUse.values()].filter(({ target }) => target.name === name && target.recording !== id);
  function button({ title, element }) {
    const note = h("p.note", "This is from an earlier recording. It can be read and copied, but not sent.");
    return h("button.button", { type: "button", onclick: () => showDialog(title, note, h(".earlier-form", element)) }, title);
  }
  return earlier.length > 0 && h(".earlier-forms", h("span.note", "Kept from an earlier recording"), earlier.map(button));
}

const askBeforeLeaving = (event) => event.preventDefault();

export const field = (label, control) => h("label.field", h("span.role", label), control);

/** A text area turns every line end into LF, so `text()` gives the value itself if it is unedited, and keeps CRLF. */
export function editor(value, selector = "") {
  const area = h(`textarea${selector}`, { value, spellcheck: "false", rows: Math.min(8, value.split("\n").length) });
  const first = area.value;
  const lineEnd = value.includes("\r\n") && !/(?<!\r)\n/.test(value) ? "\r\n" : "\n";
  area.isEdited = () => area.value !== first;
  area.text = () => (area.isEdited() ? area.value.replaceAll("\n", lineEnd) : value);
  area.addEventListener("input", () => area.classList.toggle("edited", area.isEdited()));
  return area;
}

export const warnings = (texts) => texts.map((text) => notice("warn", sentence(text)));

/** Keeps `output` showing the server's view of the form. What was shown is out of use from the first keystroke. */
export function preview(form, output, route, request, draw) {
  let [timer, latest] = [null, null];
  async function refresh() {
    const asked = (latest = request());
    const content = await post(route, asked).then((answer) => draw(answer, asked), (error) => notice("bad", sentence(error.message)));
    if (asked === latest) fill(output, content).inert = false;
  }
  form.addEventListener("input", () => {
    [output.inert, latest] = [true, null];
    clearTimeout(timer);
    timer = setTimeout(refresh, PAUSE);
  });
  return refresh();
}
