/* global jest, test */
jest.retryTimes(1);

require("./scenario.cjs")({
  ...globalThis,
  concurrently: (titles, body) => test.concurrent.each(titles)("%s", body),
  retried: test,
  fakeTimers: { start: () => jest.useFakeTimers(), stop: () => void jest.useRealTimers() },
});
