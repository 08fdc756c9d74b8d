// A step in the terms of its kind, and the entries that are not steps.

import { href } from "../base/address.js";
import { h } from "../base/dom.js";
import { cost, costNote, duration, number, size } from "../base/format.js";
import { data } from "../base/json.js";
import { read } from "../base/source.js";
import { inline } from "../base/text.js";
import { facts, heading, localLink, notice, sentence } from "../base/widgets.js";
import { bodyIn, gistOf } from "./bodies.js";
import { chunkList, chunksIn } from "./chunks.js";
import { conversation } from "./conversation.js";
import { filesChangedBy } from "./files.js";
import { mcpCall } from "./mcp.js";
import { part } from "./parts.js";
import { recordedCall } from "./recorded.js";

export async function overview(step, run, entry) {
  const { call } = step;
  const time = (microseconds) => run.timed && duration(microseconds);
  const warnings = [
    step.unreplayable && notice("warn", "This step cannot be replayed", step.unreplayable),
    step.ambiguous && notice("warn", "Another request differs from this one only in a redacted secret"),
    step.accepted && notice("warn", "This step was accepted", "Its answer was given to an earlier version of the request. This version was never sent."),
    entry.placeholders && placeholderNotice(entry.placeholders),
  ];
  if (call?.kind === "model" && call.prompt) return [modelFacts(step, time), warnings, conversation(step, run)];
  const isStdio = entry.protocol === "stdio"; // Its URL and status are made up.
  const figures = facts([
    ["MCP server", entry.kind === "mcp" && inline(step.server)],
    ["Status", !isStdio && call?.kind !== "recorded" && step.status && String(step.status)],
    ["Took", time(step.duration_us)],
    ["Sent", step.request.size && size(step.request.size)],
    ["Received", step.response && size(step.response.size)],
  ]);
  const failure = step.failure && notice("bad", step.failure);
  if (call?.kind === "mcp") return [figures, warnings, mcpCall(call, failure)];
  if (call?.kind === "recorded") return [figures, warnings, recordedCall(call)];
  const raw = await read("raw", { name: run.name, step: step.step });
  const body = (side) => raw[side]?.size > 0 && gistOf(bodyIn(raw, run, side));
  const line = !isStdio && h("p.request-line", h("strong", step.method), " ", inline(step.url));
  if (entry.protocol === "socket") return [figures, warnings, line, failure, heading("WebSocket messages"), chunkList(chunksIn(raw), run)];
  const answer = body("response") || h("p.faint", step.ending === "still open" ? "No answer so far." : "No body.");
  const [request, response] = [[heading("Request"), body("request")], [heading("Response"), failure, answer]];
  return [figures, warnings, line, failure || raw.request.size === 0 ? [response, raw.request.size > 0 && request] : [request, response]];
}

function placeholderNotice(placeholders) {
  const lines = placeholders.map(({ rule, place, advice }) => `${sentence(rule.replaceAll("_", " "))}, at ${place}. ${advice}`);
  const why = "A replay puts a redacted value back only if one of the agent's requests has shown it.";
  return notice("warn", "A replay may serve this answer with a placeholder in it", [why, ...lines].join("\n"));
}

function modelFacts({ call, duration_us: took }, time) {
  const { usage } = call.completion;
  const among = (...pairs) => pairs.filter(([count]) => count).map(([count, word]) => `${number(count)} ${word}`).join(", ");
  return facts([
    ["Took", time(took)],
    ["First token", time(call.first_token_us)],
    ["Tokens in", number(usage?.input), usage && among([usage.cache_read, "cached"], [usage.cache_write, "to cache"])],
    ["Tokens out", number(usage?.output), usage && among([usage.reasoning, "reasoning"])],
    ["Cost", cost(call.cost), costNote(call)],
    ["Stop reason", call.completion.finish_reason],
  ]);
}

export async function localEntry(run, entry) {
  const whole = await read("entry", { name: run.name, key: entry.key });
  if (entry.kind === "mark") return [h("p.note", "The agent put this on the timeline itself."), h(".card", data(whole.text, 20))];
  const link = (step) => localLink("", href("run", run.name, step), `step ${step}`);
  const meanwhile = whole.meanwhile.slice(0, 6).map((step, index) => [index > 0 && ", ", link(step)]);
  return [
    facts([["Took at most", run.timed && duration(entry.duration_us)], ["Called in", link(whole.called_in)], ["Meanwhile", meanwhile.length > 0 && meanwhile]]),
    heading("Call"),
    part({ kind: "tool call", name: entry.name, text: whole.arguments }),
    heading("Result"),
    part({ kind: "tool result", name: entry.name, text: whole.text, failed: Boolean(entry.error) }),
    await filesChangedBy(run, entry),
    h("p.note", "This tool ran inside the agent, so it runs again in a replay. Its time is the gap between two model calls."),
  ];
}
