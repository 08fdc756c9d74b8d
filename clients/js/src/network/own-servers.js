// Servers that the tests start in their own thread, as supertest does.
//
// Such a server is the code under test and has a new port each time, so requests to it are not recorded. Those that it
// makes in turn belong to the test that called it.
"use strict";

const { subscribe } = require("node:diagnostics_channel");
const net = require("node:net");

const { context } = require("./sender.js");
const { bare } = require("./tunnel.js");

/**
 * A port stays here after its server has closed: a test may expect to be refused there.
 * @type {Set<number>}
 */
const ports = new Set();

/** @type {Map<net.Socket, import("./sender.js").Sender>} */
const callers = new Map();

function watchOwnServers() {
  const { listen } = net.Server.prototype;
  net.Server.prototype.listen = function (/** @type {any[]} */ ...args) {
    const note = () => {
      const address = this.address();
      if (address && typeof address === "object") ports.add(address.port);
    };
    this.prependOnceListener("listening", note);
    Reflect.apply(listen, this, args);
    note();
    return this;
  };

  subscribe("http.server.request.start", (/** @type {any} */ { request, socket }) => {
    const sender = [...callers].find(([caller]) => caller.localPort === socket.remotePort)?.[1];
    context.enterWith(sender);
    const { emit } = request;
    request.emit = (/** @type {unknown[]} */ ...args) => context.run(sender, () => emit.apply(request, args));
  });
}

/** @param {string | null | undefined} host */
function isLoopback(host) {
  return /^(?:(?:.+\.)?localhost|(?:::ffff:)?127(?:\.\d+){3}|0\.0\.0\.0|::1?)$/.test(bare(host));
}

/** @param {{ host?: string | null, port?: number | string | null }} address */
function isOwnServer({ host, port }) {
  return ports.has(Number(port)) && isLoopback(host);
}

/**
 * Note whose request a real socket is about to carry.
 * @param {net.Socket} socket
 * @param {import("./sender.js").Sender} sender
 */
function noteCaller(socket, sender) {
  if (!callers.has(socket)) socket.once("close", () => callers.delete(socket));
  callers.set(socket, sender);
}

module.exports = { isLoopback, isOwnServer, noteCaller, watchOwnServers };
