import test, { after, afterEach, before, beforeEach, describe, mock } from "node:test";

import scenario from "./scenario.cjs";

scenario({
  test,
  describe: (title, body) => describe(title, { concurrency: true }, body),
  beforeAll: before,
  afterAll: after,
  beforeEach,
  afterEach,
  concurrently: (titles, body) => titles.forEach((title) => test(title, () => body(title))),
  fakeTimers: { start: () => mock.timers.enable(), stop: () => mock.timers.reset() },
});
