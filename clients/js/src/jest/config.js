// `wiretape/jest`. The work is done by `reporter.js` in Jest's main process and `runner.js` wherever a file runs.
"use strict";

const { dirname, join } = require("node:path");

const { WiretapeError } = require("../errors.js");
const { patternFor } = require("../wording.js");

const RUNNER = join(__dirname, "runner.js");
const USUAL_IGNORED = ["/node_modules/", "\\.pnp\\.[^\\\\/]+$"];

/**
 * @param {any} [config]
 * @param {import("../../types/index.js").Options} [options]
 * @returns {any}
 */
function wiretape(config = {}, options = {}) {
  if (typeof config === "function") return async () => wiretape(await config(), options);
  if (typeof config.then === "function") return config.then((/** @type {object} */ given) => wiretape(given, options));
  const reporters = [...(config.reporters ?? ["default"]), join(__dirname, "reporter.js")];
  if (!config.projects) return { ...forProject(config, options), reporters };
  const projects = config.projects.map((/** @type {unknown} */ project) =>
    typeof project === "string" ? project : forProject(project, options),
  );
  return { ...config, projects, reporters };
}

/**
 * @param {any} config
 * @param {import("../../types/index.js").Options} options
 */
function forProject(config, options) {
  if (config.testRunner && config.testRunner !== RUNNER && !config.testRunner.includes("jest-circus")) {
    throw new WiretapeError(`it works with Jest's default runner, and not with ${config.testRunner}`);
  }
  const globals = { wiretapeOptions: options, ...config.globals };
  // A package that npm has linked is outside node_modules, where Jest would transform it. A preset may have a list of
  // its own, which one here would replace.
  const ignored = config.transformIgnorePatterns ?? (config.preset ? undefined : USUAL_IGNORED);
  const ours = patternFor([dirname(__dirname)]).slice(0, -1);
  return { ...config, testRunner: RUNNER, globals, ...(ignored && { transformIgnorePatterns: [...ignored, ours] }) };
}

module.exports = wiretape;
module.exports.wiretape = wiretape;
module.exports.default = wiretape;
