"use strict";

/** Something for the user to read. It has no stack, which would show only wiretape's own code. */
class WiretapeError extends Error {
  /** @param {string} message */
  constructor(message) {
    super(`wiretape: ${message}`);
    this.name = "WiretapeError";
    this.stack = this.message;
  }
}

/** @param {unknown} error */
function messageOf(error) {
  return String(/** @type {Error} */ (error)?.message ?? error).replace(/^wiretape: /, "");
}

module.exports = { WiretapeError, messageOf };
