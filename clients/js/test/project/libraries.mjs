// Real clients, each made once at import and shared by tests that run at the same time and ask the same.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import https from "node:https";
import { text } from "node:stream/consumers";

import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { streamText } from "ai";
import axios from "axios";
import express from "express";
import got from "got";
import { HttpsProxyAgent } from "https-proxy-agent";
import nock from "nock";
import nodeFetch from "node-fetch";
import OpenAI from "openai";
import supertest from "supertest";
import * as undici from "undici";
import { afterAll, describe, expect, test } from "vitest";

const { HTTP_BASE, HTTPS_BASE, PROMPT, PROXY } = process.env;
const url = `${HTTPS_BASE}/same`;
const chat = { model: "m", max_tokens: 9, stream: true, messages: [{ role: "user", content: "hello" }] };

nock.restore();

const openai = new OpenAI({ baseURL: HTTPS_BASE, apiKey: "dummy" });
const anthropic = new Anthropic({ baseURL: HTTPS_BASE, apiKey: "dummy" });
const model = createOpenAI({ baseURL: HTTPS_BASE, apiKey: "dummy" }).chat("m");
const agent = new https.Agent({ keepAlive: true, maxSockets: 1 });
const proxyAgent = new HttpsProxyAgent(PROXY, { keepAlive: true });
const dispatcher = new undici.Agent({ connections: 1 });
const client = new undici.Client(HTTPS_BASE);
const proxyDispatcher = new undici.ProxyAgent(PROXY);
const app = express().use(express.json(), async (_, response) => response.send(await (await fetch(url)).text()));

async function events(stream) {
  const all = [];
  for await (const event of await stream) all.push(event);
  return all;
}

const clients = {
  openai: () => events(openai.chat.completions.create(chat)),
  anthropic: () => events(anthropic.messages.create(chat)),
  ai: () => streamText({ model, prompt: "hello" }).text,
  axios: async () => (await axios.get(url, { httpsAgent: agent })).data,
  "axios-http": async () => (await axios.get(`${HTTP_BASE}/same`)).data,
  got: () => got(url).text(),
  "node-fetch": async () => (await nodeFetch(url, { agent })).text(),
  "proxy-agent": async () => text((await once(https.get(url, { agent: proxyAgent }), "response"))[0]),
  "undici-pool": async () => (await undici.fetch(url, { dispatcher })).text(),
  "undici-client": async () => (await client.request({ method: "GET", path: "/same" })).body.text(),
  "undici-proxy": async () => (await undici.request(url, { dispatcher: proxyDispatcher })).body.text(),
  supertest: async () => (await supertest(app).post("/").send({ a: 1 })).text,
};

describe.each(Object.keys(clients))("%s", (name) => {
  const titles = ["a", "b", "c"];
  test.concurrent.each(PROMPT === "first" ? titles : titles.toReversed())("%s", async (title) => {
    for (const round of [1, 2]) {
      const answer = JSON.stringify(await clients[name]());
      appendFileSync("answers", `${JSON.stringify([`${name} ${title} ${round}`, answer])}\n`);
    }
  });
});

describe("beside nock", () => {
  afterAll(() => nock.restore());
  test("a mock answers first", async () => {
    nock.activate();
    nock(HTTPS_BASE).get("/mocked").reply(200, "mocked");
    expect(await (await nodeFetch(`${HTTPS_BASE}/mocked`)).text()).toBe("mocked");
  });
});
