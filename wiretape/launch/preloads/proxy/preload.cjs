// Sends Node's HTTP clients through the tap, whatever agent or dispatcher they use.
//
// It notes each host and port that an HTTP client asks for, and turns a socket to one of those into a CONNECT
// tunnel. Other sockets, such as a database's, are left alone, and so is a proxy that the program chose itself.
"use strict";

const INSTALLED = Symbol.for("wiretape.proxy");
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

// Deno and Bun may read NODE_OPTIONS too, but follow the proxy variables by themselves.
const isNode = !process.versions.deno && !process.versions.bun;

const given = (isNode && process.env.WIRETAPE_URL) || "";
const named = /^(http:\/\/[^/]+:\d+)(?:\/token\/([\w.~-]+))?\/?$/.exec(given);

if (isNode && named && !globalThis[INSTALLED]) {
  Object.defineProperty(globalThis, INSTALLED, { value: true });
  install(new URL(named[1]), named[2]);
}

function bare(host) {
  return String(host || "localhost").replace(/^\[|\]$/g, "").toLowerCase();
}

function authority(host, port) {
  return bare(host).includes(":") ? `[${bare(host)}]:${port}` : `${bare(host)}:${port}`;
}

function install(tapUrl, token) {
  const net = require("net");
  const tls = require("tls");
  const { Duplex } = require("stream");

  const tap = { host: bare(tapUrl.hostname), port: Number(tapUrl.port || 80) };
  const credentials = token ? `x-wiretape-token: ${token}\r\n` : "";
  const asked = new Set();
  const isTap = ({ host, port }) => Number(port) === tap.port && [tap.host, ...LOOPBACK].includes(bare(host));
  const isAsked = ({ host, port }) => asked.has(authority(host, port));

  function note(host, port, method, path) {
    const toProxy = /^connect$/i.test(method) || /^https?:/.test(path);
    if (!toProxy) asked.add(authority(host, port));
  }

  // Every copy of undici, the one behind fetch included, announces its requests here.
  const undici = require("diagnostics_channel").channel("undici:request:create");
  undici.subscribe(({ request }) => {
    const url = parse(request.origin);
    if (url) note(url.hostname, url.port || (url.protocol === "https:" ? 443 : 80), request.method, request.path);
  });
  install.channel = undici; // Node holds a channel weakly.

  for (const [client, usualPort] of [[require("http"), 80], [require("https"), 443]]) {
    for (const name of ["request", "get"]) {
      const original = client[name];
      client[name] = function (...args) {
        const url = typeof args[0] === "string" || args[0] instanceof URL ? parse(args[0]) : null;
        const given = args[url ? 1 : 0];
        const options = { hostname: url?.hostname, port: url?.port, ...(typeof given === "object" && given) };
        const port = options.port || options.defaultPort || options.agent?.defaultPort || usualPort;
        note(options.hostname || options.host, port, options.method, options.path);
        return original.apply(this, args);
      };
    }
  }

  const connect = net.Socket.prototype.connect;

  // Callers want their socket at once, so what they write follows the CONNECT and its answer is cut from what
  // they read.
  function tunnel(socket, options, callback) {
    const target = authority(options.host, options.port);
    let head = Buffer.alloc(0);
    socket.push = (chunk) => {
      head = chunk ? Buffer.concat([head, chunk]) : head;
      const end = head.indexOf("\r\n\r\n");
      if (chunk && end < 0) return true;
      delete socket.push;
      if (!chunk) return socket.push(null);
      const status = head.toString("latin1", 0, head.indexOf("\r\n"));
      if (/^\S+ 200/.test(status)) return head.length === end + 4 || socket.push(head.subarray(end + 4));
      const error = new Error(`wiretape refused the tunnel to ${target}: ${status}`);
      socket.destroy(Object.assign(error, { code: "ECONNREFUSED" }));
      return false;
    };
    connect.call(socket, { ...tap }, callback);
    socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${credentials}\r\n`);
    return socket;
  }

  net.Socket.prototype.connect = function (...args) {
    const [options, callback] = Array.isArray(args[0]) ? args[0] : connectArguments(args);
    const direct = this.encrypted || options.path || isTap(options) || !isAsked(options);
    return direct ? connect.apply(this, args) : tunnel(this, options, callback);
  };

  const connectTls = tls.connect;
  tls.connect = function (...args) {
    const [options, callback] = connectArguments(args);
    const isHttp2 = Array.isArray(options.ALPNProtocols) && options.ALPNProtocols.includes("h2");
    if (options.socket || options.path || !options.port || isTap(options) || !(isHttp2 || isAsked(options))) {
      return connectTls.apply(this, args);
    }
    const raw = tunnel(new net.Socket(), options).setNoDelay();
    const secure = connectTls({ ...options, socket: opaque(raw) }, callback);
    // Without these an idle kept-alive connection would keep the process from ending.
    for (const method of ["ref", "unref", "setKeepAlive"]) {
      secure[method] = (...values) => (raw[method](...values), secure);
    }
    secure.once("close", () => raw.destroy());
    return options.timeout ? secure.setTimeout(options.timeout) : secure;
  };

  // Given a real socket, TLS would read from its handle and take the CONNECT's answer for a handshake.
  function opaque(socket) {
    const stream = new Duplex({
      read: () => socket.resume(),
      write: (chunk, _, done) => socket.write(chunk, () => done()),
      final: (done) => socket.end(() => done()),
      destroy: (error, done) => (socket.destroy(), done(error)),
    });
    socket.on("data", (chunk) => stream.push(chunk) || socket.pause());
    socket.on("end", () => stream.push(null));
    socket.on("error", (error) => stream.destroy(error));
    return stream;
  }
}

// (options), (port, host), (port, host, options) or (path), each with or without a callback.
function connectArguments(args) {
  const [first, second] = args;
  const options = args.find((value) => value && typeof value === "object");
  const callback = args.find((value) => typeof value === "function");
  if (first && typeof first === "object") return [first, callback];
  const place = Number(first) >= 0 ? { port: first } : { path: first };
  return [{ ...place, ...(typeof second === "string" && { host: second }), ...options }, callback];
}

function parse(url) {
  try {
    return new URL(url);
  } catch {
    return null;
  }
}
