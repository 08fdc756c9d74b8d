// Where the data comes from: the server that sent this page, or the file itself.

import { embedded, embeddedAnswer } from "./embedded.js";

const TOKEN = { "x-wiretape-token": new URLSearchParams(location.search).get("token") ?? "" };

export const isExport = Boolean(embedded);

/** `hints` only save the server work, so a file has no use for them. */
export async function read(route, parameters = {}, hints = []) {
  if (isExport) return embeddedAnswer(route, parameters);
  return ask(`/api/${route}?${new URLSearchParams([...Object.entries(parameters), ...hints])}`, { headers: TOKEN });
}

export function post(route, value) {
  const headers = { ...TOKEN, "content-type": "application/json" };
  return ask(`/api/${route}`, { method: "POST", headers, body: JSON.stringify(value) });
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The viewer has stopped. Run wiretape ui again, and open the address that it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.problem);
  return answer;
}

/** Calls `turn` until `signal` aborts. It gives the milliseconds to wait, or null to stop. */
export async function repeat(signal, turn) {
  while (!signal.aborted) {
    const wait = await turn();
    if (wait === null) return;
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}
