// A stream's chunks over time.

import { h, svg } from "../base/dom.js";
import { duration, number, size } from "../base/format.js";
import { code, indented } from "../base/json.js";
import { oneLine } from "../base/text.js";
import { badge, disclosure, facts, heading } from "../base/widgets.js";

const PAGE = 200;

export function streamTab(raw, run, entry) {
  const time = (microseconds) => (run.timed ? duration(microseconds) : "");
  const isTwoWay = raw.request.chunks.length > 0;
  const chunks = [...chunksOf(raw.request, "sent"), ...chunksOf(raw.response, "received")].sort((a, b) => a.at - b.at);
  chunks.forEach((chunk, index) => Object.assign(chunk, { index, gap: index ? chunk.at - chunks[index - 1].at : null }));
  const longest = chunks.reduce((most, chunk) => Math.max(most, chunk.gap), 0);
  const total = chunks.reduce((sum, chunk) => sum + chunk.size, 0);
  const figures = facts([
    ["Chunks", number(chunks.length)],
    ["Size", size(total)],
    ["First chunk", time(chunks[0].at)],
    ["First token", time(entry.first_token_us)],
    ["Longest gap", time(longest)],
  ]);
  const head = h(".chunk-head", ["", run.timed && "At", run.timed && "Gap", "Size"].map((title) => h("span.figure", title)), h("span", "Content"));

  function row(chunk) {
    const cells = [String(chunk.index + 1), time(chunk.at), time(chunk.gap), size(chunk.size)].map((text) => h("span.figure", text));
    const content = h("span.clip", isTwoWay && badge(chunk.direction), chunk.frame === "close" && badge("close"), h("code", oneLine(news(chunk.text, (chunks[chunk.index - 1] ?? chunks[1])?.text ?? ""))));
    return disclosure(".chunk", [cells, content], () => code(chunk.text.replace(/^(data: ?)(.*)/gm, (_, field, value) => field + indented(value))));
  }

  function page(from) {
    const onclick = () => more.replaceWith(page(from + PAGE));
    const more = from + PAGE < chunks.length && h("button.more", { type: "button", onclick }, `Show more chunks (${number(chunks.length - from - PAGE)})`);
    return h("", chunks.slice(from, from + PAGE).map(row), more);
  }

  const overTime = run.timed && [heading("Bytes over time"), chart(chunks, total, raw.duration_us, entry.first_token_us)];
  return [figures, overTime, h("", head, page(0))];
}

/** Events repeat their envelope, so a line starts at the field in which this chunk parts from its neighbour. */
function news(text, neighbour) {
  let same = 0;
  while (same < text.length && text[same] === neighbour[same]) same++;
  const start = Math.max(text.lastIndexOf("{", same - 1), text.lastIndexOf(",", same - 1)) + 1;
  return start > 24 && same < text.length ? `… ${text.slice(start)}` : text;
}

function chunksOf(side, direction) {
  if (!side?.chunks.length) return [];
  const [bytes, decoder] = [new TextEncoder().encode(side.text ?? ""), new TextDecoder()];
  let offset = 0;
  return side.chunks.map(([length, at, frame]) => {
    const text = decoder.decode(bytes.subarray(offset, (offset += length)), { stream: true });
    return { size: length, at, frame, direction, text: side.hex ? "(not text)" : offset > side.shown ? "(not loaded)" : text };
  });
}

function chart(chunks, total, took, firstToken) {
  const end = Math.max(1, took ?? 0, chunks.at(-1).at);
  const x = (time) => ((1000 * time) / end).toFixed(1);
  let sum = 0;
  const line = `M0 100${chunks.map((chunk) => `H${x(chunk.at)}V${(100 - (96 * (sum += chunk.size)) / (total || 1)).toFixed(1)}`).join("")}H1000`;
  const shapes = [svg("path", { class: "area", d: `${line}V100Z` }), svg("path", { class: "curve", d: line })];
  const drawing = svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": "Bytes received over time" }, shapes);
  const marker = firstToken && h("span.marker", { class: firstToken > end / 2 && "late", style: { left: `${x(firstToken) / 10}%` } }, h("span", "first token"));
  return h("figure.chart", h(".plot", drawing, marker), h("figcaption", [0, end / 2, end].map((time) => h("span", time ? duration(time) : "0"))));
}
