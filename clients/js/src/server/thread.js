// The thread that starts `wiretape serve` and talks to it. `blocking.js` is its other end.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");
const { createInterface } = require("node:readline");
const { text } = require("node:stream/consumers");
const { workerData } = require("node:worker_threads");

const LONGEST_START = 120_000;

/** @typedef {{ child: import("node:child_process").ChildProcess, ended: Promise<unknown>, said: string }} Started */
/** @type {Map<number | undefined, Started>} */
const servers = new Map();

const jobs = {
  /**
   * Answers with the first line that the server prints. If there is none, `said` or `error` tells why.
   * @param {{ words: string[], cwd: string, env: NodeJS.ProcessEnv }} order
   */
  async start({ words, cwd, env }) {
    // Detached, so that Ctrl-C leaves it to close its runs. It ends when its stdin does, however this process ends.
    const child = spawn(words[0], words.slice(1), { cwd, env, detached: true, windowsHide: true });
    try {
      await once(child, "spawn");
    } catch (error) {
      return { error: /** @type {NodeJS.ErrnoException} */ (error).code };
    }
    const server = { child, ended: once(child, "close"), said: "" };
    servers.set(child.pid, server);
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (chunk) => (server.said += chunk));
    const lines = createInterface(child.stdout);
    const printed = once(lines, "line", { signal: AbortSignal.timeout(LONGEST_START) }).catch(() => [""]);
    const [line] = await Promise.race([printed, server.ended.then(() => [""])]);
    return { pid: child.pid, line };
  },

  /**
   * Answers with what the server has said on stderr.
   * @param {{ pid: number }} order
   */
  async stop({ pid }) {
    const server = servers.get(pid);
    if (!server) return "";
    servers.delete(pid);
    server.child.stdin?.end();
    const impatient = setTimeout(() => server.child.kill(), 5_000);
    const last = setTimeout(() => (server.child.kill("SIGKILL"), server.child.emit("close")), 60_000);
    await server.ended;
    [impatient, last].forEach(clearTimeout);
    return server.said.trim();
  },

  /** @param {{ method: string, url: string, body: string }} order */
  async call({ method, url, body }) {
    const headers = { "content-length": Buffer.byteLength(body) };
    const [response] = await once(http.request(url, { method, headers, agent: false }).end(body), "response");
    return { status: response.statusCode, body: await text(response) };
  },
};

/** @type {{ port: import("node:worker_threads").MessagePort, answered: Int32Array }} */
const { port, answered } = workerData;

port.on("message", async (/** @type {{ job: keyof typeof jobs, order: any }} */ { job, order }) => {
  try {
    port.postMessage({ value: await jobs[job](order) });
  } catch (error) {
    port.postMessage({ error: /** @type {Error} */ (error).message });
  }
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
});
