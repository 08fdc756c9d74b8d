// One part of a message.

import { h } from "../base/dom.js";
import { size } from "../base/format.js";
import { icon } from "../base/icons.js";
import { brief, code, data, members } from "../base/json.js";
import { inline, oneLine } from "../base/text.js";
import { badge, disclosure } from "../base/widgets.js";
import { modelProse } from "./emphasis.js";

// SVG is left out because it is a document, and any other URL because showing it would fetch it.
const RASTER = /^data:image\/(?:png|jpe?g|gif|webp|avif|bmp);base64,/i;
const FITS_A_LINE = 64;

const KINDS = {
  text: ({ text }, lines) => (members(text) ? code(text, lines) : modelProse(text, lines)),
  reasoning: ({ text }) => h(".reasoning", h("span.role", "Reasoning"), text ? modelProse(text, 3) : h("p.faint", "Not disclosed by the provider.")),
  media,
  "tool call": (call) => toolBlock("tool", "calls", call),
  "tool result": (result) => toolBlock("result", result.name ? "result of" : "result", result),
  other: ({ name, text }) => disclosure(".line-item", [h("code", oneLine(name || "other")), h("span.clip", oneLine(text))], () => code(text)),
};

export const part = (value, lines = 12) => KINDS[value.kind](value, lines);

export function media({ name, text }) {
  const isHeld = text.startsWith("data:");
  const about = isHeld ? size(Math.round((text.length - text.indexOf(",")) * 0.75)) : text && [oneLine(text), " (not fetched)"];
  const label = h(".attachment", icon("file"), h("strong", oneLine(name || "attachment")), h("span", about));
  if (!RASTER.test(text)) return label;
  const image = h("img.picture", { src: text, alt: "A recorded image", onerror: () => image.replaceWith(label) });
  return image;
}

function toolBlock(symbol, verb, { name, text, failed, by_provider: byProvider, attached = [] }) {
  const badges = [failed && badge("failed", "bad"), byProvider && badge("run by the provider")];
  const gist = brief(text);
  const isShort = name.length + gist.length <= FITS_A_LINE && !/\n|\\n/.test(gist);
  const head = h("header", icon(symbol), h("span", verb), h("code.tool-name", oneLine(name)), isShort && h("code.gist", inline(gist)), badges);
  const content = [!isShort && text && data(text), ...attached.map((each) => part(each))].filter(Boolean);
  return h(".tool-block", { class: failed && "failed" }, head, content.length > 0 && h(".stack", content));
}
