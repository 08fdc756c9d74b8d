// Jest's `testRunner`: jest-circus, with a run for each attempt at a test.
//
// It is loaded outside the sandbox, so it works with every environment, also one that a file chooses for itself.
"use strict";

const { createRequire } = require("node:module");
const { join, relative } = require("node:path");

const shared = require("../shared.js");
const { Suite, chosenMode, inheritedHandle } = require("../suite.js");
const { Tests } = require("../tests.js");
const { patternFor, shellLine, titledTests } = require("../wording.js");
const { jestCommand } = require("./command.js");

/** @typedef {import("../attempt.js").Attempt} Attempt */

/**
 * As much of jest-circus's tests and groups as is used here.
 * @typedef {object} Entry
 * @property {string} name
 * @property {Entry} [parent]
 * @property {Entry[]} [children]
 * @property {Function} fn
 * @property {unknown[]} errors
 * @property {{ type: string, fn: Function }[]} [hooks]
 * @property {boolean} [concurrent]
 * @property {boolean} [failing]
 */

/**
 * Without the reporter, as under `--reporters`, each process has a server of its own.
 * @type {Suite | undefined}
 */
let ownSuite;

/** @param {string} root */
function handleFor(root) {
  return inheritedHandle() ?? (ownSuite ??= openOwnSuite(root)).handle;
}

/** @param {string} root */
function openOwnSuite(root) {
  const suite = new Suite(root, jestCommand());
  process.once("exit", () => process.stderr.write(suite.close()));
  return suite;
}

shared.isOff = chosenMode() === "off";
// `setupFiles` run after this module is loaded, and before it is told of the project.
if (!shared.isOff) Tests.here.enterFile({ handle: () => handleFor(process.cwd()), root: process.cwd() });

/**
 * @param {{ rootDir: string }} globalConfig
 * @param {{ rootDir: string, globals: any }} config
 * @param {any} environment
 * @param {unknown} runtime
 * @param {string} path
 * @param {unknown[]} rest
 */
module.exports = async function run(globalConfig, config, environment, runtime, path, ...rest) {
  const circus = () => loadCircus(config.rootDir)(globalConfig, config, environment, runtime, path, ...rest);
  if (shared.isOff) return circus();
  const [tests, root] = [Tests.here, globalConfig.rootDir];
  const handle = handleFor(root);
  tests.enterFile({ handle: () => handle, root, options: config.globals.wiretapeOptions });
  const file = new TestFile(tests, path);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    const heard = file.hear(event, state);
    return heard ? heard.then(() => theirs?.(event, state)) : theirs?.(event, state);
  };
  try {
    return await tests.within(undefined, circus);
  } finally {
    tests.leaveFile();
  }
};

/** Follows the events of one file. */
class TestFile {
  /** @type {Map<Entry, string[]>} */
  #titles = new Map();
  /** @type {Map<Entry, Attempt>} */
  #attempts = new Map();
  /** @type {Map<Entry, { fn: Function, failure?: ReturnType<Attempt["end"]> }>} */
  #concurrent = new Map();
  /** @type {Entry | undefined} */
  #current;
  #tests;
  #path;

  /**
   * @param {Tests} tests
   * @param {string} path
   */
  constructor(tests, path) {
    this.#tests = tests;
    this.#path = path;
  }

  /**
   * @param {{ name: string, test: Entry }} event
   * @param {{ rootDescribeBlock: Entry }} state
   */
  hear({ name, test }, state) {
    if (name === "run_start") this.#collect(state.rootDescribeBlock);
    else if (name === "test_start" && !test.concurrent) this.#current = test;
    return name === "test_done" ? this.#end(test) : undefined;
  }

  /** @param {Entry} root */
  #collect(root) {
    this.#titles = new Map(titledTests(root, (entry) => entry.children, (entry) => entry.name));
    this.#tests.survey(this.#path, [...this.#titles.values()]);
    this.#wrap(root);
  }

  /** @param {Entry} entry */
  #wrap(entry) {
    if (entry.fn) entry.fn = this.#asPartOf(() => entry, entry.fn);
    if (entry.concurrent) this.#concurrent.set(entry, { fn: entry.fn });
    // Jest calls these hooks for no concurrent test.
    for (const hook of entry.hooks ?? []) {
      if (hook.type.endsWith("Each")) hook.fn = this.#asPartOf(() => this.#current ?? entry, hook.fn);
    }
    entry.children?.forEach((child) => this.#wrap(child));
  }

  /**
   * A proxy, since Jest goes by a function's length and by whether it is a generator.
   * @param {() => Entry} test
   * @param {Function} original
   */
  #asPartOf(test, original) {
    return new Proxy(original, {
      apply: (fn, self, args) => {
        const attempt = this.#attemptAt(test());
        attempt.begin();
        return this.#tests.within(attempt, () => Reflect.apply(fn, self, args));
      },
    });
  }

  /** @param {Entry} test */
  async #end(test) {
    const attempt = this.#attemptAt(test);
    await attempt.settle();
    this.#attempts.delete(test);
    const isAsMeant = !test.errors.length;
    let failure = attempt.end({ passed: isAsMeant && !test.failing, expectedFailure: isAsMeant && test.failing });
    // Jest 29 does not call a concurrent test again to retry it, so its first verdict stands.
    const concurrent = this.#concurrent.get(test);
    if (concurrent && concurrent.fn !== test.fn) failure = concurrent.failure ??= failure;
    if (failure) test.errors.unshift(failure);
  }

  /** @param {Entry} test */
  #attemptAt(test) {
    let attempt = this.#attempts.get(test);
    if (!attempt) {
      const names = [];
      for (let entry = test; entry.parent; entry = entry.parent) names.unshift(entry.name);
      const selection = shellLine([relative(process.cwd(), this.#path), "-t", patternFor(names)]);
      attempt = this.#tests.attempt({ titles: this.#titles.get(test) ?? names, selection }, this.#path);
      this.#attempts.set(test, attempt);
    }
    return attempt;
  }
}

/**
 * The jest-circus of the Jest that is running, which need not be where this package can see it.
 * @param {string} root
 */
function loadCircus(root) {
  const loaded = Object.keys(require.cache).find((path) => /[/\\]jest-runner[/\\]build[/\\]/.test(path));
  let path = loaded ?? join(root, "package.json");
  try {
    path = createRequire(path).resolve("jest-circus/runner");
  } catch {
    // pnpm shows each package only its own dependencies.
    path = join(root, "package.json");
    for (const name of ["jest", "jest-cli", "jest-config", "jest-circus/runner"]) path = createRequire(path).resolve(name);
  }
  const circus = require(path);
  return circus.default ?? circus;
}
