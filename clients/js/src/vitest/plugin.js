// `wiretape/vitest`. The work is done by `global-setup.mjs` in Vitest's main process and `runner.mjs` in its workers.
"use strict";

const { join } = require("node:path");

/** @param {import("../../types/index.js").Options} [options] */
function wiretape(options = {}) {
  return {
    name: "wiretape",
    /** @param {{ test?: { globalSetup?: string | string[], provide?: object } }} config */
    config(config) {
      const test = (config.test ??= {});
      test.globalSetup = [join(__dirname, "global-setup.mjs"), test.globalSetup ?? []].flat();
      test.provide = { ...test.provide, wiretapeOptions: options };
    },
  };
}

module.exports = wiretape;
module.exports.wiretape = wiretape;
module.exports.default = wiretape;
