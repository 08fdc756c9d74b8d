// The answers that an exported file carries in place of a server. exporting.py and packing.py write them.

const element = document.getElementById("data");

export const embedded = element && JSON.parse(element.textContent);

const blocks = new Map();
let contents = null;

export async function embeddedAnswer(route, parameters) {
  const { index, joined } = await (contents ??= textOf(embedded.contents, []).then(JSON.parse));
  const stretch = index[JSON.stringify([route, ...Object.values(parameters).map(String)])];
  if (!stretch) throw new Error("That is not in this file.");
  const [answer, apart] = JSON.parse(await textOf(stretch, joined));
  if (apart.messages) answer.call.prompt.messages = withToolNames(JSON.parse(`[${await textOf(apart.messages, joined)}]`));
  if (apart.tools) answer.call.prompt.tools = JSON.parse(await textOf(apart.tools, joined));
  for (const side of ["request", "response"]) {
    if (apart[side]) answer[side].text = await textOf(apart[side], joined);
  }
  return answer;
}

/** A message is kept once for all calls, so a result that does not name its tool gets the name here, from its call. */
function withToolNames(messages) {
  const names = new Map();
  for (const part of messages.flatMap((message) => message.parts)) {
    if (part.kind === "tool call") names.set(part.id, part.name);
    if (part.kind === "tool result" && part.id && !part.name) part.name = names.get(part.id) ?? "";
  }
  return messages;
}

async function textOf(stretch, joined) {
  const bytes = new Uint8Array(stretch[2]);
  for (let [at, start, size] of inPool(stretch, joined)) {
    while (size > 0) {
      const offset = start % embedded.blockSize;
      const piece = (await block(Math.floor(start / embedded.blockSize))).subarray(offset, offset + size);
      if (piece.length === 0) throw new Error("This file is damaged.");
      bytes.set(piece, at);
      [at, start, size] = [at + piece.length, start + piece.length, size - piece.length];
    }
  }
  // A long body is cut short, perhaps inside a character. As a stream, the decoder leaves that character out.
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: true });
}

/** Follows a stretch down to the pool. It has a stack of its own, since a long conversation nests thousands deep. */
function* inPool(stretch, joined) {
  for (const stack = [[0, ...stretch]]; stack.length > 0; ) {
    const [at, source, start, size] = stack.pop();
    if (source === 0) yield [at, start, size];
    const pieces = joined[source - 1] ?? [];
    for (let index = 0, offset = 0; index < pieces.length && offset < start + size; offset += pieces[index + 2], index += 3) {
      const [from, to] = [Math.max(start, offset), Math.min(start + size, offset + pieces[index + 2])];
      if (from < to) stack.push([at + from - start, pieces[index], pieces[index + 1] + from - offset, to - from]);
    }
  }
}

function block(number) {
  if (!blocks.has(number)) blocks.set(number, embedded.plain ? new TextEncoder().encode(embedded.plain) : inflate(embedded.blocks[number]));
  return blocks.get(number);
}

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
