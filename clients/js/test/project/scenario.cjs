// The tests that each runner is given. tests/clients/js/project.py records them, and then replays them with
// PROMPT changed. The provider never gives one answer twice, and each test logs what it got.
const assert = require("node:assert/strict");
const { execFile, execFileSync } = require("node:child_process");
const { once } = require("node:events");
const { appendFileSync } = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const { text } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const { Worker } = require("node:worker_threads");

const { configure } = require("wiretape");

const { HTTP_BASE, HTTPS_BASE, PROMPT } = process.env;

const log = (title, answer) => appendFileSync("answers", `${JSON.stringify([title, answer])}\n`);
const fetched = async (path, options) => (await fetch(`${HTTPS_BASE}/${path}`, options)).text();
const printing = (path) => `fetch("${HTTPS_BASE}/${path}").then((response) => response.text()).then(console.log)`;
const swallowed = () => {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: PROMPT }] });
  return fetched("v1/chat/completions", { method: "POST", body }).catch(() => {});
};

// Made at import, and with one connection for all tests.
const agent = new https.Agent({ keepAlive: true, maxSockets: 1 });
const got = async (url, options) => text((await once((options ? https : http).get(url, options ?? {}), "response"))[0]);

module.exports = ({ test, describe, concurrently, beforeAll, afterAll, beforeEach, afterEach, fakeTimers, retried }) => {
  beforeAll(async () => log("outside", await fetch(`${HTTPS_BASE}/outside`).then(({ status }) => status)));

  test("quiet", () => {});

  test("clients", async () => {
    log("fetch", await fetched("fetch"));
    log("upload", await fetched("upload", { method: "POST", body: "x".repeat(300_000) }));
    log("http", await got(`${HTTP_BASE}/http`));
    log("https", await got(`${HTTPS_BASE}/https`, { agent }));
  });

  const addHooks = () => {
    beforeEach(() => sleep(2).then(() => fetched("before")));
    afterEach(() => fetched("after"));
  };

  describe("twice", () => {
    addHooks();
    for (const number of [1, 2]) test("same", async () => log(`twice ${number}`, await fetched("same")));
  });

  describe("together", () => {
    addHooks();
    // They ask the same, and take their turns in another order in replay.
    const titles = ["a", "b", "c"];
    concurrently(titles, async (title) => {
      await sleep(5 * (PROMPT === "first" ? titles : titles.toReversed()).indexOf(title));
      for (const round of [1, 2]) {
        log(`${title} fetch ${round}`, await fetched("same"));
        log(`${title} agent ${round}`, await got(`${HTTPS_BASE}/same`, { agent }));
      }
    });
  });

  describe("served", () => {
    const server = http.createServer((request, response) => {
      request.resume().on("end", async () => response.end(await fetched(`behind${request.url}`)));
    });
    // Jest 29 starts a concurrent test without waiting for its group's beforeAll.
    const listening = once(server.listen(0, "127.0.0.1"), "listening");
    afterAll(() => void server.close().closeAllConnections());
    concurrently(["a", "b"], async (title) => {
      await listening;
      log(`served ${title}`, await got(`http://127.0.0.1:${server.address().port}/${title}`));
    });
  });

  test("children", async () => {
    log("child", (await promisify(execFile)(process.execPath, ["-e", printing("child")])).stdout);
    log("blocking child", execFileSync(process.execPath, ["-e", printing("blocking")], { env: {} }).toString());
    log("thread", await text(new Worker(printing("thread"), { eval: true, stdout: true }).stdout));
  });

  test("unawaited", () => void fetched("unawaited").catch(() => {}));

  test("configured", async () => {
    configure({ name: "named", ignoreQuery: ["prompt"] });
    log("configured", await fetched(`configured?prompt=${PROMPT}`));
    assert.throws(() => configure({ live: true }), /before the test's first request/);
  });

  test("swallows", swallowed);
  test("also swallows", swallowed);

  test("failing", async () => {
    await fetched("failing");
    assert.fail("as meant");
  });

  let failuresLeft = retried ? 1 : 0;
  (retried ?? test)("retried", async () => {
    const answer = await fetched("retried");
    assert.ok(failuresLeft-- <= 0);
    log("retried", answer);
  });

  describe("with fake timers", () => {
    afterAll(fakeTimers.stop);
    test("frozen", async () => {
      fakeTimers.start();
      log("frozen", await fetched("frozen"));
    });
  });
};
