// A step as HTTP.

import { h } from "../base/dom.js";
import { counted, size } from "../base/format.js";
import { code } from "../base/json.js";
import { inline } from "../base/text.js";
import { copyButton, disclosure, heading } from "../base/widgets.js";
import { media } from "./parts.js";

export function rawTab(raw) {
  const { request, response } = raw;
  const taken = raw.redactions.map(({ rule, place }) => [rule, place]);
  return [
    side("Request", [h("strong", raw.method), " ", inline(raw.url)], request),
    response ? side("Response", [h("strong", String(raw.status)), " ", inline(response.reason)], response) : [heading("Response"), h("p.faint", `None: ${raw.ending}.`)],
    taken.length > 0 && [heading("Redacted"), pairs(taken)],
  ];
}

export function bodyOf(body, render = code, lines = 30) {
  if (body.image) return media({ name: "image", text: body.image });
  const rest = body.shown < body.size && h("p.note", `This is the first ${size(body.shown)} of ${size(body.size)}. wiretape show prints all of it.`);
  if (body.messages) return [code(body.messages.join("\n"), lines), rest];
  return [body.hex ? h("pre.code.hex", body.hex) : render(body.text, lines), rest];
}

function side(title, firstLine, message) {
  const list = (noun, items) => items?.length > 0 && disclosure(".line-item", h("span", counted(items.length, noun)), () => pairs(items), items.length <= 12);
  return [
    heading(title, h("small", size(message.size)), message.text && copyButton(message.text)),
    h("p.request-line", firstLine),
    list("header", message.headers),
    message.size > 0 && h(".card", bodyOf(message)),
    list("trailer", message.trailers),
  ];
}

function pairs(items) {
  return h("dl.fields.headers", items.map(([name, value]) => [h("dt", inline(name)), h("dd", inline(value))]));
}
