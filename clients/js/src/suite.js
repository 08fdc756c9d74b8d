// One invocation of a test runner: the server that its workers share, and the summary at its end.
"use strict";

const { appendFileSync, readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const { WiretapeError } = require("./errors.js");
const { call, startServer } = require("./server/server.js");
const { shellLine } = require("./wording.js");

/** The variable in which a runner's main process gives its workers the `Handle`. */
const HANDLE_VARIABLE = "_WIRETAPE_SUITE";

/**
 * What a worker needs to take part in a suite. It is JSON.
 * @typedef {object} Handle
 * @property {string} url the server's
 * @property {string} notes a file to which each worker adds what the summary will need
 * @property {string} mode
 * @property {string} command what runs the suite again, with `{mode}` in the mode's place
 * @property {string} path the server's PATH
 */

/** The mode comes from the environment alone, so that no file can turn on `accept`. */
function chosenMode() {
  return process.env.WIRETAPE_MODE || "replay";
}

/** The owner of the server, in a runner's main process. */
class Suite {
  #server;
  #route;

  /**
   * @param {string} root
   * @param {string} runner the command that runs the suite
   * @param {object} [more]
   * @param {string[]} [more.files] what the runner must be told in order to find the whole suite
   * @param {import("../types/index.js").Options} [more.options] only to be checked early: each worker gives its own
   */
  constructor(root, runner, { files = [], options } = {}) {
    this.#server = startServer(root);
    const { url, scratch } = this.#server;
    const [mode, command] = [chosenMode(), `WIRETAPE_MODE={mode} ${runner}`];
    /** @type {Handle} */
    this.handle = { url, notes: join(scratch, "notes"), mode, command, path: process.env.PATH ?? "" };
    try {
      this.#route = openOnServer({ ...this.handle, command: `${command} ${shellLine(files)}`.trim() }, root, options);
      writeFileSync(this.handle.notes, "");
    } catch (error) {
      this.#server.stop();
      throw error;
    }
  }

  /** The text to print about the tests that have ended since this was last asked. It may be empty. */
  summary() {
    const lines = readFileSync(this.handle.notes, "utf8").split("\n").filter(Boolean);
    writeFileSync(this.handle.notes, "");
    if (!lines.length) return "";
    const entries = lines.map((line) => JSON.parse(line));
    // Of a test that was retried, only the last attempt counts.
    const notes = [...new Map(entries.map(({ test, note }) => [test, note])).values()];
    const unused = [...new Set(entries.flatMap((entry) => entry.unused ?? []))].sort();
    /** @type {{ sections: { title: string, lines: string[] }[] }} */
    const { sections } = call(this.handle.url, "POST", `${this.#route}/summary`, { notes, unused });
    return sections.map(({ title, lines }) => `\n${title}\n${lines.map((line) => `  ${line}\n`).join("")}`).join("");
  }

  /** Stop the server. Returns the rest of the summary, and what the server has said on its own. */
  close() {
    let summary;
    try {
      summary = this.summary();
    } catch (error) {
      summary = `${/** @type {Error} */ (error).message}\n`;
    }
    const said = this.#server.stop();
    return said ? `${summary}\n${said}\n` : summary;
  }
}

/**
 * Returns the route of a suite on the server. Projects differ in their options, so one invocation may have several.
 * @param {Handle} handle
 * @param {string} root
 * @param {import("../types/index.js").Options} [options]
 */
function openOnServer({ url, mode, command }, root, options) {
  return `suites/${call(url, "POST", "suites", { mode, root, command, options: settingsOf(options) }).id}`;
}

/**
 * Options, as the server names them.
 * @param {import("../types/index.js").Options} [options]
 */
function settingsOf(options = {}) {
  if (typeof options !== "object" || !options || Array.isArray(options)) {
    throw new WiretapeError('the options are an object, such as { tolerate: "noise" }');
  }
  if ("mode" in options) throw new WiretapeError("the mode is no option. Set the variable WIRETAPE_MODE");
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const odd = given.find(([, value]) => [value].flat().some((item) => Object(item) === item));
  if (odd) throw new WiretapeError(`the option ${odd[0]} is text, a number, true or false, or a list of texts`);
  return Object.fromEntries(given.map(([key, value]) => [key.replace(/[A-Z]/g, "-$&").toLowerCase(), value]));
}

/**
 * @param {Handle} handle
 * @param {{ test: string, note: unknown } | { unused: string[] }} entry
 */
function addToSummary(handle, entry) {
  appendFileSync(handle.notes, `${JSON.stringify(entry)}\n`);
}

/** @returns {Handle | undefined} */
function inheritedHandle() {
  const given = process.env[HANDLE_VARIABLE];
  return given ? JSON.parse(given) : undefined;
}

module.exports = { HANDLE_VARIABLE, Suite, addToSummary, chosenMode, inheritedHandle, openOnServer, settingsOf };
