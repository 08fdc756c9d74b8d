// The taps of one file of tests.
"use strict";

const { readFileSync } = require("node:fs");

const { call } = require("./server/server.js");
const { openOnServer } = require("./suite.js");

/**
 * A tap as the control API describes it, with the text of its CA.
 * @typedef {object} Tap
 * @property {string} id
 * @property {string} url
 * @property {string} authority
 * @property {Record<string, string>} env
 * @property {Record<string, string>} one_root
 * @property {boolean} only_replays
 */

/** Opens taps as they are needed, and lends one to each test that is running. */
class Taps {
  /** @type {Tap[]} */
  #forTests = [];
  /** @type {Set<Tap>} */
  #lent = new Set();
  /** @type {Tap | undefined} */
  #idle;
  #route;

  /**
   * @param {import("./suite.js").Handle} handle
   * @param {string} root
   * @param {import("../types/index.js").Options} [options]
   */
  constructor(handle, root, options) {
    this.handle = handle;
    this.#route = openOnServer(handle, root, options);
  }

  /** A tap that is never given a run. */
  get idle() {
    return (this.#idle ??= this.#open());
  }

  /** The tap that every test has, as long as they run one at a time. */
  get first() {
    return (this.#forTests[0] ??= this.#open());
  }

  lend() {
    let tap = this.#forTests.find((each) => !this.#lent.has(each));
    if (!tap) this.#forTests.push((tap = this.#open()));
    this.#lent.add(tap);
    return tap;
  }

  /** @param {Tap} tap */
  takeBack(tap) {
    this.#lent.delete(tap);
  }

  /**
   * @param {Tap} tap
   * @param {string} method
   * @param {string} route
   * @param {object} order
   */
  call(tap, method, route, order) {
    return call(this.handle.url, method, `taps/${tap.id}/${route}`, order);
  }

  /**
   * The runs that are named after a file and that none of its tests has.
   * @param {string} file
   * @param {string[][]} tests the titles of each
   * @returns {string[]}
   */
  unused(file, tests) {
    const order = { tests: tests.map((titles) => ({ file, titles })), within: [file] };
    return call(this.handle.url, "POST", `${this.#route}/survey`, order).unused;
  }

  close() {
    const taps = [...this.#forTests.splice(0), ...(this.#idle ? [this.#idle] : [])];
    this.#idle = undefined;
    for (const tap of taps) call(this.handle.url, "DELETE", `taps/${tap.id}`);
  }

  /** @returns {Tap} */
  #open() {
    const tap = call(this.handle.url, "POST", `${this.#route}/taps`);
    return { ...tap, authority: readFileSync(tap.one_root.NODE_EXTRA_CA_CERTS, "utf8") };
  }
}

module.exports = { Taps };
