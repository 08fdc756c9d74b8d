// One attempt at a test, from its first hook to its verdict.
"use strict";

const { setImmediate, setTimeout } = require("node:timers");

const { WiretapeError, messageOf } = require("./errors.js");
const { Sender } = require("./network/sender.js");
const { addToSummary, settingsOf } = require("./suite.js");

const LONGEST_SETTLING = 2_000;

/**
 * @typedef {object} Description
 * @property {string} file its path from the root, with `/`
 * @property {string[]} titles
 * @property {string} selection the arguments with which the runner runs it alone
 * @property {Attempt} [parent] the test that it is a subtest of
 */

/** Holds a tap while it runs. A test that is retried has an attempt for each time. */
class Attempt extends Sender {
  /** @type {"new" | "running" | "ended"} */
  state = "new";
  /** @type {import("./taps.js").Tap | undefined} */
  #tap;
  /** @type {import("../types/index.js").TestOptions} */
  #options = {};
  /** @type {Set<string>} */
  #problems = new Set();
  #hasSent = false;
  #taps;
  #running;

  /**
   * @param {Description} test
   * @param {import("./taps.js").Taps} taps
   * @param {Set<Attempt>} running it is in there while it runs
   */
  constructor(test, taps, running) {
    super();
    this.test = test;
    this.label = [test.file, ...test.titles].join(" > ");
    this.#taps = taps;
    this.#running = running;
  }

  /** Open the test's run, unless that was done. Throws if the test cannot be run. */
  begin() {
    if (this.state !== "new") return;
    this.state = "running";
    this.#running.add(this);
    this.#tap = this.#taps.lend();
    this.#open(this.#tap);
  }

  /** @param {import("../types/index.js").TestOptions} options */
  configure(options) {
    if (this.#hasSent) throw new WiretapeError("call configure() before the test's first request");
    settingsOf(options);
    const merged = Object.entries(options).map(([key, value]) => {
      const before = this.#options[key];
      return [key, Array.isArray(before) && Array.isArray(value) ? [...before, ...value] : value];
    });
    this.#options = { ...this.#options, ...Object.fromEntries(merged) };
    this.#open(this.#ownTap());
  }

  tap() {
    this.#hasSent = true;
    return this.#ownTap();
  }

  /** @param {string} problem */
  fail(problem) {
    this.#problems.add(problem);
  }

  /** Wait briefly for requests that the test did not await, or it would be chance whether they are in its run. */
  async settle() {
    await new Promise((resolve) => setImmediate(resolve));
    for (let waited = 0; this.unanswered.size && waited < LONGEST_SETTLING; waited += 5) {
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  }

  /**
   * Close the test's run. Returns the error to fail it with, if there is one.
   * @param {{ passed: boolean, expectedFailure?: boolean }} outcome
   */
  end({ passed, expectedFailure = false }) {
    const tap = this.state === "running" && this.#tap;
    this.state = "ended";
    this.#running.delete(this);
    if (!tap) return undefined;
    this.hangUp();
    try {
      const isSound = !this.#problems.size;
      const order = { passed: passed && isSound, expected_failure: expectedFailure && isSound };
      const { failure, note } = this.#taps.call(tap, "DELETE", "test", order);
      this.#taps.takeBack(tap);
      addToSummary(this.#taps.handle, { test: this.label, note });
      if (failure) this.fail(failure);
    } catch (error) {
      this.fail(messageOf(error));
    }
    return this.#problems.size ? new WiretapeError([...this.#problems].join("\n")) : undefined;
  }

  #ownTap() {
    if (this.state === "running" && this.#tap) return this.#tap;
    throw new WiretapeError(
      `"${this.label}" has ended, and something that it started still sends requests. Await that in the test. ` +
        "If later tests share it, start it in beforeAll",
    );
  }

  /** @param {import("./taps.js").Tap} tap */
  #open(tap) {
    const { name, live, ...options } = this.#options;
    const { file, titles, selection } = this.test;
    const command = `${this.#taps.handle.command} ${selection}`;
    const order = { ...(name ? { name } : { file, titles }), label: this.label, command, options: settingsOf(options) };
    const opened = live ? this.#taps.call(tap, "PUT", "idle", { live }) : this.#taps.call(tap, "PUT", "test", order);
    tap.only_replays = opened.only_replays;
  }
}

module.exports = { Attempt };
