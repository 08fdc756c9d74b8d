// Small parts that several views share.

import { move } from "./address.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { folded, inline } from "./text.js";

export const badge = (text, tone = "", title = null) => h("span.badge", { class: tone, title }, text);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const heading = (title, ...rest) => h("h3.heading", h("span", title), rest);

/** Pairs of a label and a value. Those without a value are left out. */
export function facts(pairs) {
  const fact = ([label, value, note]) => h("", h("dt", label), h("dd", value, note && h("small", note)));
  return h("dl.facts", pairs.filter(([, value]) => value).map(fact));
}

/** A browser would end a line after an option's dashes, where they read as the `--` before an agent's command. */
function withWholeOptions(text, render = inline) {
  return text.split(/(?<= )(--[a-z-]{1,24})(?![^ ])/).map((piece, index) => (index % 2 ? h("span.option", piece) : render(piece)));
}

export function notice(tone, title, text = "") {
  const symbol = icon({ bad: "failed", good: "ok" }[tone] ?? "warning");
  return h(".notice", { class: tone }, symbol, h("", h("strong", withWholeOptions(title)), text && folded(text, 6, ".prose", withWholeOptions)));
}

export const emptyState = (title, ...rest) => h(".state", h("h2", title), rest);

export function errorState(error, ...rest) {
  return h(".state.bad", { role: "alert" }, icon("warning"), h("h2", "This cannot be shown"), h("p", inline(sentence(error.message))), rest);
}

export const loading = () => h(".state.loading", { role: "status" }, "Reading…");

/** Shows what `work` gives, or why it failed. Of several calls for one element, the latest wins and gives true. */
export async function showWhenReady(element, work) {
  const turn = (element.turn = Symbol());
  const slow = setTimeout(() => element.turn === turn && fill(element, loading()), 250);
  const content = await work().catch(errorState);
  clearTimeout(slow);
  return element.turn === turn && Boolean(fill(element, content));
}

/** Its content is made when it is first opened. */
export function disclosure(selector, summary, content, open = false) {
  const element = h(`details${selector}`, { open, ontoggle: build }, h("summary", icon("right"), summary));
  function build() {
    if (element.open && element.children.length === 1) element.append(h(".disclosed", content()));
  }
  build();
  return element;
}

/** The last `count` items, under a button for more. One item more takes no more room than the button. */
export function lastOf(items, count, noun, render) {
  const hidden = items.length > count + 1 ? items.slice(0, -count) : [];
  const onclick = () => button.replaceWith(lastOf(hidden, 100, noun, render));
  const button = h("button.more.earlier", { type: "button", onclick }, `Show earlier ${noun} (${hidden.length})`);
  return h(".stack", hidden.length > 0 && button, items.slice(hidden.length).map(render));
}

export function copyButton(text) {
  const label = h("span", { "aria-live": "polite" }, "Copy");
  async function onclick() {
    label.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (label.textContent = "Copy"), 1500);
  }
  return h("button.button.quiet", { type: "button", onclick }, icon("copy"), label);
}

export const command = (text) => h(".command", h("code", withWholeOptions(text, String)), copyButton(text));

export function iconButton(name, label, onclick, attributes = {}) {
  return h("button.button.quiet.square", { type: "button", title: label, "aria-label": label, onclick, ...attributes }, icon(name));
}

/** A link within the view. */
export function localLink(selector, address, ...rest) {
  function onclick(event) {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    move(address);
  }
  const link = h(`a${selector}`, ...rest);
  link.href = address;
  link.addEventListener("click", onclick);
  return link;
}
