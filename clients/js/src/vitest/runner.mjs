// Vitest transforms this file as it does the user's, and cannot do that to CommonJS. Hence `createRequire`.
import { createRequire } from "node:module";

import * as vitest from "vitest";

/** @type {typeof import("./worker.js")} */
const { withRuns } = createRequire(import.meta.url)("./worker.js");

// Named by a variable, or Vite would look for it in the versions that no longer have it.
const beforeVersion4 = "vitest/runners";
const Runner = vitest.TestRunner ?? (await import(/* @vite-ignore */ beforeVersion4)).VitestTestRunner;
const inject = /** @type {(key: string) => any} */ (vitest.inject);

export default withRuns(Runner, inject);
