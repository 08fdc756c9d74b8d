import { createRequire } from "node:module";

import * as vitest from "vitest";

const { test, vi } = vitest;

createRequire(import.meta.url)("./scenario.cjs")({
  ...vitest,
  concurrently: (titles, body) => test.concurrent.each(titles)("%s", body),
  retried: (title, body) => test(title, { retry: 1 }, body),
  fakeTimers: { start: () => vi.useFakeTimers(), stop: () => void vi.useRealTimers() },
});
