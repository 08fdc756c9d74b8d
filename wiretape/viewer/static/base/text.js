// Recorded text: redactions as chips, unseen characters made visible, and long text folded.

import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { icon } from "./icons.js";

const PLACEHOLDER = /(?:\[|%5[Bb])redacted(?::|%3[Aa])(\w+)(?:(?::|%3[Aa])([0-9a-f]{16}|[a-p]{3}))?(?:(?::|%3[Aa])\d{1,9})?(?:\]|%5[Dd])/u;
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/u;
const SPECIAL = new RegExp(`${PLACEHOLDER.source}|${UNSEEN.source}`, "gu");
const CHARACTERS_PER_LINE = 100;
const MOST_AT_ONCE = 100_000;

export function inline(text) {
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(SPECIAL)) {
    nodes.push(text.slice(done, match.index), match[1] ? chip(match[1], match[2]) : unseen(match[0]));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

export function oneLine(text) {
  return inline(text.slice(0, 400).replace(/\s+/g, " ").trim());
}

export const prose = (text, lines = 12) => folded(text, lines, ".prose", inline);

export function folded(text, lines, selector, render) {
  const body = h(selector);
  const button = h("button.more", { type: "button", onclick: () => show(shown < text.length ? shown + MOST_AT_ONCE : first) });
  const first = foldAt(text, lines);
  let shown;

  function show(end) {
    shown = Math.min(end, text.length);
    const rest = text.slice(shown);
    fill(body, render(text.slice(0, shown))).classList.toggle("cut", rest !== "");
    const more = rest.split("\n").length - 1;
    const amount = more > 1 ? counted(more, "more line") : `${number(rest.length)} more characters`;
    button.textContent = rest.length > MOST_AT_ONCE ? `Show more (${amount})` : rest ? `Show ${amount}` : "Show less";
  }

  show(first);
  return first < text.length ? h(".folded", body, button) : body;
}

function foldAt(text, lines) {
  const head = text.slice(0, lines * CHARACTERS_PER_LINE).split("\n", lines).join("\n");
  const rest = text.slice(head.length);
  return rest.length < 240 && rest.split("\n").length <= 4 ? text.length : head.length;
}

function chip(rule, tag) {
  const title = `Redacted before it was stored.${tag ? ` Equal values have the same tag: ${tag}` : ""}`;
  return h("span.redacted", { title }, icon("lock"), rule.replaceAll("_", " "), tag && h("span.tag", tag.slice(0, 4)));
}

function unseen(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return h("span.unseen", { title: "A character that does not print" }, `U+${code}`);
}
