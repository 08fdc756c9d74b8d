"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");

const { WiretapeError } = require("../errors.js");

/**
 * The sender that the running code descends from.
 * @type {AsyncLocalStorage<Sender | undefined>}
 */
const context = new AsyncLocalStorage();

/** Whoever makes a request, as the network code sees it: usually a test. */
class Sender {
  /**
   * The sockets that lead to its tap just now.
   * @type {Set<import("node:net").Socket>}
   */
  sockets = new Set();
  /**
   * Its requests to which no answer has begun.
   * @type {Set<object>}
   */
  unanswered = new Set();

  /**
   * Throws if it may send nothing.
   * @returns {import("../taps.js").Tap}
   */
  tap() {
    throw new WiretapeError("there is no tap for this request");
  }

  /**
   * Hear of a request that was stopped, since the code that made it may swallow the error.
   * @param {string} _problem
   */
  fail(_problem) {}

  /** Close its connections, before its tap goes to another. */
  hangUp() {
    for (const socket of this.sockets) socket.destroy();
  }
}

module.exports = { Sender, context };
