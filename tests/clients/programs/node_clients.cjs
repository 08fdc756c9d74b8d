// node_clients.cjs BASE[,BASE...] CLIENT...: each client asks each base for a path of its own name.
const { execFileSync } = require("child_process");
const { text } = require("stream/consumers");
const { once } = require("events");

const builtIn = (url) => require(url.split(":")[0]);
const get = async (url, options) => text((await once(builtIn(url).get(url, options), "response"))[0]);
const dial = (url, { host, port }) => require(url.startsWith("https") ? "tls" : "net").connect(port, host);
const chat = { model: "m", max_tokens: 9, stream: true, messages: [{ role: "user", content: "hello" }] };

async function events(stream) {
  const all = [];
  for await (const event of await stream) all.push(event);
  return JSON.stringify(all);
}

const clients = {
  fetch: async (url) => (await fetch(url)).text(),
  upload: async (url) => (await fetch(url, { method: "POST", body: "x".repeat(2e6) })).text(),
  https: (url) => get(url, {}),
  "kept-alive": (url) => get(url, { agent: new (builtIn(url).Agent)({ keepAlive: true }) }),
  "own-socket": (url) => get(url, { createConnection: (options) => dial(url, options) }),
  "late-agent": (url) => {
    const agent = new (builtIn(url).Agent)();
    agent.createConnection = (options, done) => void setTimeout(() => done(null, dial(url, options)), 5);
    return get(url, { agent });
  },
  http2: async (url) => {
    const session = require("http2").connect(url);
    return text(session.request({ ":path": new URL(url).pathname })).finally(() => session.close());
  },
  worker: async (url) => {
    const source = `fetch("${url}").then((r) => r.text()).then((t) => require("worker_threads").parentPort.postMessage(t))`;
    return (await once(new (require("worker_threads").Worker)(source, { eval: true }), "message"))[0];
  },
  child: (url) => execFileSync("curl", ["-sS", url]).toString(),

  openai: (url) => events(new (require("openai"))({ baseURL: url, apiKey: "dummy" }).chat.completions.create(chat)),
  anthropic: (url) => events(new (require("@anthropic-ai/sdk"))({ baseURL: url, apiKey: "dummy" }).messages.create(chat)),
  vercel: (url) => {
    const model = require("@ai-sdk/openai").createOpenAI({ baseURL: url, apiKey: "dummy" }).chat("m");
    return require("ai").streamText({ model, prompt: "hello" }).text;
  },
  axios: async (url) => JSON.stringify((await require("axios").get(url)).data),
  "node-fetch": async (url) => (await require("node-fetch")(url)).text(),
  undici: async (url) => (await require("undici").request(url, { dispatcher: new (require("undici").Agent)() })).body.text(),
  "undici-proxy": async (url) => {
    const dispatcher = new (require("undici").ProxyAgent)(process.env.HTTPS_PROXY);
    return (await require("undici").request(url, { dispatcher })).body.text();
  },
  agentkeepalive: (url) => {
    const { HttpAgent, HttpsAgent } = require("agentkeepalive");
    return get(url, { agent: url.startsWith("https") ? new HttpsAgent() : new HttpAgent() });
  },
  "proxy-agent": (url) => get(url, { agent: new (require("https-proxy-agent").HttpsProxyAgent)(process.env.HTTPS_PROXY) }),
};

(async () => {
  for (const name of process.argv.slice(3)) {
    for (const base of process.argv[2].split(",")) console.log(name, await clients[name](`${base}/${name}`));
  }
})();
