// Which wiretape to run.
"use strict";

const { statSync } = require("node:fs");
const { resolve } = require("node:path");

const { WiretapeError } = require("../errors.js");

const HOW_TO_INSTALL =
  "Install it in an environment of its own, from a clone or a git URL: `uv tool install URL` or `pipx install URL`. " +
  "It needs Python 3.12 or later. If it is not on PATH, name it in WIRETAPE_COMMAND";

/** The words of `WIRETAPE_COMMAND`, which is a path or a command line with quotes. Without it, `wiretape` on PATH. */
function wiretapeCommand() {
  const named = process.env.WIRETAPE_COMMAND?.trim();
  if (!named) return ["wiretape"];
  const [program, ...rest] = isFile(named) && /[/\\]/.test(named) ? [named] : wordsOf(named);
  // The server runs in the project's root, which may not be the folder that the user is in.
  return [/[/\\]/.test(program) ? resolve(program) : program, ...rest];
}

/** @param {string} line */
function wordsOf(line) {
  const word = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
  if (line.replace(word, "").trim()) throw new WiretapeError("WIRETAPE_COMMAND is not a command: a quote is left open");
  return (line.match(word) ?? []).map((each) => each.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** @param {string} path */
function isFile(path) {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

module.exports = { HOW_TO_INSTALL, wiretapeCommand };
