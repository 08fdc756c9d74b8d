// Vitest transforms this file as it does the user's, and cannot do that to CommonJS. Hence `createRequire`.
import { createRequire } from "node:module";

/** @type {typeof import("./main.js")} */
const { setUp } = createRequire(import.meta.url)("./main.js");

export default setUp;
