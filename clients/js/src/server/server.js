// Starting `wiretape serve`, and calling its control API.
"use strict";

const { version: VERSION } = require("../../package.json");
const { WiretapeError, messageOf } = require("../errors.js");
const { inThread } = require("./blocking.js");
const { HOW_TO_INSTALL, wiretapeCommand } = require("./command.js");

const PROTOCOL = 1;

// The first three are meant for the project's Python. Without these, a tap's lists hold only its own entries.
const WITHHELD = ["PYTHONHOME", "PYTHONWARNINGS", "PYTHONPATH", "NODE_OPTIONS"];

/**
 * Start a server in the project's root. It ends with this process at the latest.
 * @param {string} root
 * @returns {{ url: string, scratch: string, stop: () => string }} `stop` gives what the server said on its own.
 */
function startServer(root) {
  const command = wiretapeCommand();
  const name = command.join(" ");
  const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !WITHHELD.includes(key)));
  const words = [...command, "serve", "--attached", "--listen=127.0.0.1:0"];
  const { pid, line, error } = inThread("start", { words, cwd: root, env });
  if (error) {
    const what = error === "ENOENT" ? `found no ${command[0]} to run` : `cannot run ${name} (${error})`;
    throw new WiretapeError(`this package drives the wiretape program, and ${what}. ${HOW_TO_INSTALL}`);
  }
  const stop = () => inThread("stop", { pid });
  const ready = parsed(line);
  if (typeof ready?.url !== "string") {
    const said = stop();
    if (said.includes("--attached")) throw misfit(name, { version: "an early version", protocols: [0] });
    if (said.startsWith("wiretape: ")) throw new WiretapeError(messageOf(said));
    throw new WiretapeError(`${name} did not start a server. ${HOW_TO_INSTALL}\n${said}`.trim());
  }
  const found = versionAt(ready.url);
  if (!found.protocols.includes(PROTOCOL) || !ready.scratch) {
    stop();
    throw misfit(name, found);
  }
  return { url: ready.url, scratch: ready.scratch, stop };
}

/**
 * Throws the server's message if it refuses.
 * @param {string} url
 * @param {string} method
 * @param {string} route
 * @param {object} [order]
 * @returns {any}
 */
function call(url, method, route, order = {}) {
  // A title may have been cut in the middle of an emoji, and the server's parser refuses half of one.
  const body = JSON.stringify(order, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value));
  const answer = inThread("call", { method, url: `${url}/_wiretape/${route}`, body });
  const fields = parsed(answer.body);
  if (answer.status >= 400 || !fields) throw new WiretapeError(fields?.message ?? `the server said ${answer.status}`);
  return fields;
}

/** @typedef {{ version: string, protocols: number[] }} Version */

/**
 * @param {string} url
 * @returns {Version}
 */
function versionAt(url) {
  try {
    return { version: "an unknown version", protocols: [0], ...call(url, "GET", "version") };
  } catch {
    return { version: "an early version", protocols: [0] };
  }
}

/**
 * @param {string} name
 * @param {Version} found
 */
function misfit(name, { version, protocols }) {
  const isNewer = Math.min(...protocols) > PROTOCOL;
  const advice = isNewer ? "Install clients/js of that version" : `It needs a newer wiretape. ${HOW_TO_INSTALL}`;
  return new WiretapeError(`${name} is ${version}, and this package is ${VERSION}. ${advice}`);
}

/** @param {string} json */
function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

module.exports = { call, startServer };
