// `wiretape/node`, for `node --require wiretape/node --test`.
//
// node:test has no hook that runs around a test, and an ES module's `import test from "node:test"` cannot be replaced.
// But each test is an async resource, which Node announces, and so its class can be reached. If that ever fails, no
// test begins, and every request is treated as one outside the tests.
"use strict";

const { createHook } = require("node:async_hooks");
const { existsSync } = require("node:fs");
const { dirname, join, relative } = require("node:path");
const { isMainThread } = require("node:worker_threads");

const { CHILD_VARIABLE } = require("./children.js");
const { WiretapeError } = require("./errors.js");
const shared = require("./shared.js");
const { HANDLE_VARIABLE, Suite, chosenMode, inheritedHandle } = require("./suite.js");
const { Tests } = require("./tests.js");
const { distinct, patternFor, shellLine } = require("./wording.js");

/** @typedef {import("./attempt.js").Attempt} Attempt */

/**
 * As much of Node's tests, suites and hooks as is used here.
 * @typedef {object} Test
 * @property {string} name
 * @property {Test | null} parent
 * @property {Test[]} subtests
 * @property {string} [hookType]
 * @property {string} [entryFile]
 * @property {boolean} passed
 * @property {boolean} skipped
 * @property {boolean} [isTodo]
 * @property {unknown} [expectFailure]
 * @property {Error | null} error
 * @property {(name: string, fn: () => unknown, options: object) => void} createHook
 */

// Without these of Node's flags the tests may not load, and so the commands in the advice repeat them.
const LOADING_FLAGS = /^(?:-r|-C|--(?:require|import|conditions|(?:experimental-)?loader|env-file(?:-if-exists)?))$/;
const LOADING_SWITCHES = /^--experimental-(?:strip-types|transform-types|test-module-mocks|vm-modules)$/;

function install() {
  const root = projectRoot(process.cwd());
  const handle = inheritedHandle() ?? openSuite(root);
  const isSeparate = !/isolation[= ]none/.test(process.execArgv.join(" "));
  if (process.execArgv.includes("--test") && isSeparate && !process.env.NODE_TEST_CONTEXT) {
    process.env[HANDLE_VARIABLE] = JSON.stringify(handle); // This process only starts one for each file.
    return;
  }
  const tests = Tests.here;
  tests.enterFile({ handle: () => handle, root });
  process.prependOnceListener("exit", () => tests.leaveFile());
  const hook = createHook({
    init(_, type, __, resource) {
      if (type !== "Test") return;
      hook.disable();
      followTests(Object.getPrototypeOf(resource), tests); // The first is the root, which is a plain test.
    },
  }).enable();
}

/** @param {string} root */
function openSuite(root) {
  try {
    // Node finds by itself only the files that are named as it expects.
    const files = process.argv.slice(1, process.execArgv.includes("--test") ? undefined : 2);
    const suite = new Suite(root, nodeCommand(), { files: files.map((file) => relative(process.cwd(), file) || ".") });
    process.once("exit", () => process.stderr.write(suite.close()));
    return suite.handle;
  } catch (error) {
    if (!(error instanceof WiretapeError)) throw error;
    console.error(error.message);
    return process.exit(1);
  }
}

/** What runs tests as these are run. */
function nodeCommand() {
  const words = process.execArgv.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : [word]));
  const flags = words.flatMap((word, at) => {
    if (LOADING_FLAGS.test(word)) return [shellLine([word, words[at + 1]])];
    return LOADING_SWITCHES.test(word) ? [word] : [];
  });
  // It may have come from NODE_OPTIONS, and a command without it would go live.
  if (!flags.some((flag) => flag.endsWith(" wiretape/node"))) flags.unshift("--require wiretape/node");
  // Node 24 gives the process of a file each flag twice.
  return ["node", ...new Set(flags), "--test"].join(" ");
}

/**
 * @param {any} prototype that of Node's tests, which its suites and hooks extend
 * @param {Tests} tests
 */
function followTests(prototype, tests) {
  const { run, runInAsyncScope, postRun } = prototype;
  /** @type {WeakMap<Test, Attempt>} */
  const attempts = new WeakMap();
  /** @type {(test: Test | null) => Attempt | undefined} */
  const around = (test) => (test ? (attempts.get(test) ?? around(test.parent)) : undefined);

  /** @this {Test} */
  prototype.run = function (/** @type {unknown[]} */ ...args) {
    if (!this.parent || this.hookType || Object.getPrototypeOf(this) !== prototype) return run.apply(this, args);
    const path = this.entryFile ?? process.argv[1] ?? "";
    const attempt = tests.attempt({ ...describe(this, path), parent: around(this.parent) }, path);
    attempts.set(this, attempt);
    if (!this.skipped) this.createHook("after", () => attempt.settle(), { parent: this, hookType: "after" });
    return tests.within(attempt, () => run.apply(this, args));
  };

  /**
   * Node calls the function of a test or a hook in the context in which it was defined.
   * @this {Test}
   */
  prototype.runInAsyncScope = function (/** @type {Function} */ fn, /** @type {unknown[]} */ ...rest) {
    const attempt = this.hookType ? tests.origin : around(this);
    // The first test waits for the `before` hooks above it, which are no part of it.
    if (this.hookType ? this.hookType === "beforeEach" : attempts.has(this) && !this.skipped) attempt?.begin();
    /** @this {unknown} */
    function inContext(/** @type {unknown[]} */ ...args) {
      return tests.within(attempt?.state === "new" ? undefined : attempt, () => fn.apply(this, args));
    }
    return runInAsyncScope.call(this, inContext, ...rest);
  };

  /** @this {Test} */
  prototype.postRun = function (/** @type {unknown[]} */ ...args) {
    const attempt = attempts.get(this);
    if (attempt?.state === "running") judge(this, attempt);
    // It goes on to start whatever comes next.
    return tests.within(around(this.parent), () => postRun.apply(this, args));
  };
}

/**
 * @param {Test} test
 * @param {Attempt} attempt
 */
function judge(test, attempt) {
  const isFailed = Boolean(test.error) || test.subtests.some((subtest) => !subtest.passed && !subtest.isTodo);
  const expectedFailure = isFailed && Boolean(test.expectFailure);
  const failure = attempt.end({ passed: test.passed && !isFailed && !test.skipped, expectedFailure });
  if (!failure) return;
  if (test.error) failure.stack = failure.message += `\nThe test itself failed with: ${test.error.message}`;
  // In the form in which Node wraps what a test throws.
  const error = Object.assign(new Error(failure.message, { cause: failure }), { stack: failure.stack });
  test.error = Object.assign(error, { code: "ERR_TEST_FAILURE", failureType: "testCodeFailure" });
  test.passed = false;
}

/**
 * @param {Test} test
 * @param {string} path
 */
function describe(test, path) {
  const titles = [];
  let outermost = test;
  for (let each = test; each.parent; each = each.parent) {
    const isSibling = (/** @type {Test} */ other) => other.constructor === each.constructor && other.entryFile === each.entryFile;
    const siblings = each.parent.subtests.filter(isSibling);
    // Only those before it, since those after it may not have been defined yet.
    titles.unshift(distinct(siblings.slice(0, siblings.indexOf(each) + 1).map(({ name }) => name)).at(-1) ?? each.name);
    if (each.constructor === test.constructor) outermost = each;
  }
  // A subtest cannot be run without the test that makes it.
  const selection = shellLine([`--test-name-pattern=${patternFor([outermost.name])}`, relative(process.cwd(), path)]);
  return { titles, selection };
}

/**
 * The nearest folder with a package.json, so that a run's name does not depend on where the tests are started.
 * @param {string} folder
 * @returns {string}
 */
function projectRoot(folder) {
  if (existsSync(join(folder, "package.json"))) return folder;
  return dirname(folder) === folder ? process.cwd() : projectRoot(dirname(folder));
}

shared.isOff = chosenMode() === "off";
if (isMainThread && !shared.isOff && !shared.tests && !process.env[CHILD_VARIABLE]) install();
