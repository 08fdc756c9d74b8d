// What must be refused or fail, and what must not.
import { AsyncResource } from "node:async_hooks";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

import { describe, expect, test } from "vitest";
import { configure } from "wiretape";

const { HTTPS_BASE, PROMPT } = process.env;
const fetched = async (path) => (await fetch(`${HTTPS_BASE}/${path}`)).text();

// A loop that was begun at import, and so descends from no test.
const jobs = [];
setInterval(() => jobs.shift()?.(), 2).unref();
const queued = (job, bind = (fn) => fn) => new Promise((resolve) => jobs.push(bind(() => resolve(job()))));

describe.concurrent("unclear", () => {
  test.each(["a", "b"])("%s", () => queued(() => fetched("unclear").catch(() => {})).then(() => queued(() => {})));
});

// Between the two groups, which Vitest would otherwise run together.
test("queued", () => queued(() => fetched("queued")));

describe.concurrent("bound", () => {
  test.each(["a", "b"])("%s", (title) => queued(() => fetched(title), AsyncResource.bind));
});

describe("late", () => {
  let release, late;
  test("starts", () => void (late = new Promise((resolve) => (release = resolve)).then(() => fetched("late"))));
  test("follows", async () => {
    release();
    expect((await late.catch((error) => error)).cause.message).toMatch(/late > starts" has ended/);
  });
});

test.fails("expected", async () => {
  await fetched(`expected/${PROMPT}`);
  throw new Error("as meant");
});

test("skips itself", async ({ skip }) => {
  if (PROMPT === "first") await fetched("skipped");
  skip();
});

test("live", async () => {
  configure({ live: true });
  expect(await fetched("live")).toMatch("nonce");
});

test("passed", async () => {
  configure({ pass: ["localhost"] });
  expect(await fetched("passed")).toMatch("nonce");
});

test("a socket that is not for HTTP", async () => {
  const server = net.createServer((socket) => socket.end("hello")).listen(0, "127.0.0.1");
  await once(server, "listening");
  expect(String(await once(net.connect(server.address().port, "127.0.0.1"), "data"))).toBe("hello");
  server.close();
});

test("past the tap", async () => {
  // As a SOCKS agent does, it connects to another address than the one that is asked for.
  const createConnection = (_, done) => void net.connect(new URL(HTTPS_BASE).port, "127.0.0.1", function () {
    done(null, this);
  });
  await once(http.get("http://localhost:1/past", { createConnection }), "error");
});

if (PROMPT === "first") test("removed", () => fetched("removed"));
