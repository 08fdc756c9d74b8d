// In Jest's main process: starts the server that the workers share, and prints the summary.
"use strict";

const shared = require("../shared.js");
const { HANDLE_VARIABLE, Suite, chosenMode } = require("../suite.js");
const { jestCommand } = require("./command.js");

module.exports = class Reporter {
  /** @type {Suite | undefined} */
  #suite;
  #root;

  /** @param {{ rootDir: string }} globalConfig */
  constructor({ rootDir }) {
    this.#root = rootDir;
  }

  onRunStart() {
    if (chosenMode() === "off") return;
    this.#suite = new Suite(this.#root, jestCommand());
    process.env[HANDLE_VARIABLE] = JSON.stringify(this.#suite.handle);
  }

  onRunComplete() {
    delete process.env[HANDLE_VARIABLE];
    shared.tests?.leaveSuite(); // Jest may have run the files in this very process.
    process.stderr.write(this.#suite?.close() ?? "");
    this.#suite = undefined;
  }
};
