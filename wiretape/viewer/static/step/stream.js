// A stream's chunks over time.

import { h, svg } from "../base/dom.js";
import { duration, number, size } from "../base/format.js";
import { facts, heading } from "../base/widgets.js";
import { chunkList, chunksIn } from "./chunks.js";

export function streamTab(raw, run, entry) {
  const time = (microseconds) => (run.timed ? duration(microseconds) : "");
  const chunks = chunksIn(raw);
  const [many, one] = entry.protocol === "socket" ? ["Messages", "message"] : ["Chunks", "chunk"];
  const longest = chunks.reduce((most, chunk) => Math.max(most, chunk.gap), 0);
  const total = chunks.reduce((sum, chunk) => sum + chunk.size, 0);
  const figures = facts([
    [many, number(chunks.length)],
    ["Size", size(total)],
    [`First ${one}`, time(chunks[0].at)],
    ["First token", time(entry.first_token_us)],
    ["Longest gap", time(longest)],
  ]);
  const overTime = run.timed && [heading("Bytes over time"), chart(chunks, total, raw.duration_us, entry.first_token_us)];
  return [figures, overTime, chunkList(chunks, run)];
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
