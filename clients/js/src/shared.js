// What all copies of this package in one thread have in common.
//
// Jest and Vitest load a module afresh for each test file, with globals of its own. Node's built-in modules are the
// same everywhere, so the state is kept on one of those.
"use strict";

const holder = /** @type {any} */ (require("node:net"));

/** @type {{ tests?: import("./tests.js").Tests, isOff?: boolean }} */
module.exports = holder[Symbol.for("wiretape.client")] ??= {};
