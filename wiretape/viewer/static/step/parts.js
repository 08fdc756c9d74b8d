// One part of a message.

import { h } from "../base/dom.js";
import { icon } from "../base/icons.js";
import { brief, code, data, members } from "../base/json.js";
import { inline, oneLine } from "../base/text.js";
import { badge, disclosure } from "../base/widgets.js";
import { modelProse } from "./emphasis.js";
import { file, media } from "./media.js";

const FITS_A_LINE = 64;

const KINDS = {
  text: words,
  reasoning: ({ text }) => h(".reasoning", h("span.role", "Reasoning"), text ? modelProse(text, 3) : h("p.faint", "Not disclosed by the provider.")),
  media,
  "tool call": (call, _, layout) => toolBlock("tool", "calls", call, layout),
  "tool result": (result, _, layout) => toolBlock("result", result.name ? "result of" : "result", result, layout),
  other: ({ name, text }) => disclosure(".line-item", [h("code", oneLine(name || "other")), h("span.clip", oneLine(text))], () => code(text)),
};

/** A short tool call stands on one line, unless `layout.mayAbridge` is false, as where two stand side by side. */
export const part = (value, lines = 12, layout = {}) => KINDS[value.kind](value, lines, layout);

function words({ text, filename }, lines) {
  const content = members(text) ? code(text, lines) : modelProse(text, lines);
  return filename ? h(".stack", file({ filename, type: "text/plain", length: new Blob([text]).size, bytes: () => text }), content) : content;
}

function toolBlock(symbol, verb, { name, text, failed, by_provider: byProvider, attached = [] }, { mayAbridge = true }) {
  const badges = [failed && badge("failed", "bad"), byProvider && badge("run by the provider")];
  const gist = brief(text);
  const isShort = mayAbridge && name.length + gist.length <= FITS_A_LINE && !/\n|\\n/.test(gist);
  const head = h("header", icon(symbol), h("span", verb), h("code.tool-name", oneLine(name)), isShort && h("code.gist", inline(gist)), badges);
  const content = [!isShort && text && data(text), ...attached.map((each) => part(each))].filter(Boolean);
  return h(".tool-block", { class: failed && "failed" }, head, content.length > 0 && h(".stack", content));
}
