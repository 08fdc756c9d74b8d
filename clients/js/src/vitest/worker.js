// In a worker of Vitest's: gives each attempt at a test its run.
"use strict";

const { relative } = require("node:path");

const shared = require("../shared.js");
const { Tests } = require("../tests.js");
const { patternFor, shellLine, titledTests } = require("../wording.js");

/**
 * As much of Vitest's tests, suites and files as is used here.
 * @typedef {object} Task
 * @property {string} name
 * @property {Task} [suite]
 * @property {Task[]} [tasks]
 * @property {Task & { filepath: string }} file
 * @property {boolean} [fails]
 * @property {{ state: string, pending?: boolean, errors?: object[] }} result
 * @property {(() => unknown)[]} [onFinished]
 */

/**
 * @param {any} Runner Vitest's own
 * @param {(key: string) => any} inject
 */
function withRuns(Runner, inject) {
  shared.isOff = !inject("wiretape").handle;
  if (shared.isOff) return Runner;
  const tests = Tests.here;

  return class extends Runner {
    /** @type {Map<Task, string[]>} */
    #titles = new Map();
    /** @type {WeakMap<Task, Error | undefined>} */
    #failures = new WeakMap();

    /** @param {Task} file */
    onCollectStart(file) {
      const { handle, root } = inject("wiretape");
      tests.enterFile({ handle: () => handle, root, options: inject("wiretapeOptions") });
      return super.onCollectStart?.(file);
    }

    /** @param {Task} suite */
    onBeforeRunSuite(suite) {
      if (suite.file === suite) {
        this.#titles = new Map(titledTests(suite, (task) => task.tasks, (task) => task.name));
        // A file that could not be collected has tests that are not known.
        if (suite.result?.state !== "fail") tests.survey(suite.file.filepath, [...this.#titles.values()]);
      }
      return super.onBeforeRunSuite(suite);
    }

    /**
     * Not async, so that the context which it enters is that of Vitest's function for the whole attempt.
     * @param {Task} test
     * @param {unknown[]} rest
     */
    onBeforeTryTask(test, ...rest) {
      const { filepath } = test.file;
      const selection = shellLine([relative(process.cwd(), filepath), "-t", patternOf(test, inject("wiretape").version)]);
      const attempt = tests.attempt({ titles: this.#titles.get(test) ?? [test.name], selection }, filepath);
      tests.continueWithin(attempt);
      // These are called last to first, after `afterEach` and the fixtures, and before a retry is decided on.
      (test.onFinished ??= []).unshift(async () => {
        await attempt.settle();
        const { state, pending } = test.result;
        const isFailed = state === "fail" && !pending;
        const passed = !isFailed && !pending && state !== "skip" && !test.fails;
        const failure = attempt.end({ passed, expectedFailure: isFailed && test.fails });
        this.#failures.set(test, failure);
        if (failure) throw failure;
      });
      const result = super.onBeforeTryTask(test, ...rest);
      attempt.begin();
      return result;
    }

    /** @param {Task} test */
    onAfterRunTask(test) {
      const failure = this.#failures.get(test);
      if (failure && test.result.state === "pass") {
        // A miss is not the failure that `test.fails` expects.
        const { name, message, stack } = failure;
        Object.assign(test.result, { state: "fail", errors: [{ name, message, stack }] });
      }
      return super.onAfterRunTask(test);
    }

    /** @param {unknown[]} args */
    onAfterRunFiles(...args) {
      tests.leaveFile();
      return super.onAfterRunFiles(...args);
    }
  };
}

/**
 * @param {Task} test
 * @param {string} version Vitest's
 */
function patternOf(test, version) {
  const titles = [];
  for (let task = /** @type {Task | undefined} */ (test); task; task = task.suite) titles.unshift(task.name);
  return patternFor(titles, parseInt(version) < 5 ? " " : " > ");
}

module.exports = { withRuns };
