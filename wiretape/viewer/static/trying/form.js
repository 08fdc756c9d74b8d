// What the two ways of trying a change share.

import { fill, h } from "../base/dom.js";
import { post } from "../base/source.js";
import { notice, sentence } from "../base/widgets.js";

const PAUSE = 150;

export const field = (label, control) => h("label.field", h("span.role", label), control);

/** A text area turns CRLF into LF, so "edited" is judged against what it first held. */
export function editor(value, selector = "") {
  const area = h(`textarea${selector}`, { value, spellcheck: "false", rows: Math.min(8, value.split("\n").length) });
  const first = area.value;
  area.isEdited = () => area.value !== first;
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
