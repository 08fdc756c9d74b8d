// In Vitest's main process: starts the server, puts the runner in place, and prints the summary.
"use strict";

const { join } = require("node:path");

const { WiretapeError } = require("../errors.js");
const { Suite, chosenMode } = require("../suite.js");
const { flagsAmong, shellLine } = require("../wording.js");

const RUNNER = join(__dirname, "runner.mjs");
const LOCATING_FLAGS = ["--config", "-c", "--root", "-r", "--dir", "--project"];

/**
 * What the runner is told.
 * @typedef {{ handle?: import("../suite.js").Handle, root: string, version: string }} Provided
 */

/** @type {WeakMap<object, Suite>} */
const suites = new WeakMap();

/**
 * Called for each project that has the plugin. In the root's configuration it holds for every project.
 * @param {any} project
 */
function setUp(project) {
  const { vitest } = project;
  if (!vitest) throw new WiretapeError("the plugin needs Vitest 3 or later");
  if (vitest.config.mode === "benchmark") return undefined;
  const { root } = vitest.config;
  const isFirst = !suites.has(vitest) && chosenMode() !== "off";
  for (const each of project === vitest.getRootProject() ? vitest.projects : [project]) useRunner(each);
  if (isFirst) {
    const command = shellLine(["npx", "vitest", "run", ...flagsAmong(process.argv.slice(2), LOCATING_FLAGS)]);
    suites.set(vitest, new Suite(root, command, { options: project.config.provide.wiretapeOptions }));
  }
  const suite = suites.get(vitest);
  /** @type {Provided} */
  const provided = { handle: suite?.handle, root, version: vitest.version };
  project.provide("wiretape", provided);
  if (!isFirst || !suite) return undefined;

  const print = (/** @type {string} */ text) => text && vitest.logger.error(text);
  // Vitest 3 prints its own summary in `onFinished`, which comes later. In watch mode there is one for each round.
  vitest.reporters.push({ [parseInt(vitest.version) < 4 ? "onFinished" : "onTestRunEnd"]: () => print(suite.summary()) });
  return () => {
    suites.delete(vitest);
    print(suite.close());
  };
}

/** @param {any} project */
function useRunner({ config, vite }) {
  if (config.browser?.enabled) {
    throw new WiretapeError("a browser's requests cannot be recorded. Give the plugin only to projects that run in Node");
  }
  if (config.runner && config.runner !== RUNNER) {
    throw new WiretapeError(`the plugin brings a runner of its own, and cannot be used with ${config.runner}`);
  }
  config.runner = RUNNER;
  vite.config.server.fs.allow.push(__dirname); // A package that npm has linked is outside the project.
}

module.exports = { setUp };
