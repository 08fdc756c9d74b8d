// One difference, with the words that changed marked on each side.

import { h } from "../base/dom.js";
import { number } from "../base/format.js";
import { inline } from "../base/text.js";
import { badge, sentence } from "../base/widgets.js";

const CONTEXT = 160;

export function change({ summary, path, spans, absent, is_text: isText, is_first: isFirst }, titles) {
  const [words, place] = summary.endsWith(` ${path}`) && path.startsWith("$") ? [summary.slice(0, -path.length), path] : [summary, ""];
  const head = h("header", h("span", inline(sentence(words)), place && h("code", inline(place))), isFirst && badge("first difference", "accent"));
  const side = (text, index) => h("", { class: !isText && "mono" }, h("span.role", titles[index]), absent[index] ? h("p.faint", "Not there") : text);
  return h(".change", head, h(".sides", sideBySide(spans).map(side)));
}

export function sideBySide(spans) {
  return [marked(spans, "removed", "del"), marked(spans, "added", "ins")];
}

function marked(spans, own, tag) {
  const shown = spans.filter(([kind]) => kind === own || kind === "same");
  // A space between two changed words is marked with them, or a rewritten sentence would be in shreds.
  const joins = (text, index) => text === " " && shown[index - 1]?.[0] === own && shown[index + 1]?.[0] === own;
  if (!shown.some(([, text]) => text)) return h("p.faint", "Empty");
  return h(".prose", shown.map(([kind, text], index) => (kind === own || joins(text, index) ? h(tag, inline(text)) : unchanged(text, index, shown))));
}

function unchanged(text, index, spans) {
  const [before, after] = [index > 0 || spans.length === 1 ? CONTEXT : 0, index < spans.length - 1 ? CONTEXT : 0];
  if (text.length < before + after + 2 * CONTEXT) return inline(text);
  const hidden = text.slice(before, text.length - after);
  const onclick = () => gap.replaceWith(h("span", inline(hidden)));
  const gap = h("button.gap", { type: "button", onclick }, `${number(hidden.length)} unchanged characters`);
  return [inline(text.slice(0, before)), gap, inline(text.slice(text.length - after))];
}
