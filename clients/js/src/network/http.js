// Follows the requests of `node:http`, `node:https` and `node:http2`, and so of axios, got, node-fetch and ws.
"use strict";

const http = require("node:http");
const http2 = require("node:http2");
const https = require("node:https");

const { context } = require("./sender.js");
const { noteAddress, noteUrl, sendOn } = require("./sockets.js");

/** @typedef {import("./sender.js").Sender} Sender */

/** @param {import("./sockets.js").WhoSends} whoSends */
function followHttp(whoSends) {
  /**
   * A request may wait in its agent's queue, and is then given a socket by whoever freed one.
   * @type {WeakMap<object, Sender | undefined>}
   */
  const senders = new WeakMap();

  for (const [client, usualPort] of /** @type {[any, number][]} */ ([[http, 80], [https, 443]])) {
    for (const name of ["request", "get"]) {
      const original = client[name];
      client[name] = function (/** @type {any[]} */ ...args) {
        const url = typeof args[0] === "string" && URL.canParse(args[0]) ? new URL(args[0]) : args[0];
        const given = args[1] && typeof args[1] === "object" ? args[1] : {};
        const options = { ...url, hostname: url?.hostname, port: url?.port, ...given };
        const port = options.port || options.defaultPort || options.agent?.defaultPort || usualPort;
        if (!options.socketPath) noteAddress({ host: options.hostname || options.host, port });
        noteUrl(options.agent?.proxy?.href);
        const request = Reflect.apply(original, this, args);
        senders.set(request, whoSends());
        return request;
      };
    }
  }

  // For `new ClientRequest()`, and for a `request` that was taken before it was replaced.
  const agent = /** @type {any} */ (http.Agent.prototype);
  const { addRequest } = agent;
  agent.addRequest = function (/** @type {object} */ request, /** @type {any} */ options, /** @type {any[]} */ ...rest) {
    if (typeof options === "object" && !options.socketPath) noteAddress(options);
    if (!senders.has(request)) senders.set(request, whoSends());
    return addRequest.call(this, request, options, ...rest);
  };

  const { onSocket } = http.ClientRequest.prototype;
  http.ClientRequest.prototype.onSocket = function (/** @type {[import("node:net").Socket]} */ ...args) {
    const [socket] = args;
    const sender = senders.get(this) ?? whoSends();
    if (!sender || !socket) return onSocket.apply(this, args);
    // The request must hear of an error on the socket, and listens for them only from its `socket` event.
    this.prependOnceListener("socket", () => sendOn(socket, this, sender, true));
    return context.run(sender, () => onSocket.apply(this, args));
  };
}

/**
 * An HTTP/2 session cannot change its tap, so one that is shared gets a twin for each other sender.
 * @param {import("./sockets.js").WhoSends} whoSends
 */
function followHttp2(whoSends) {
  const { connect } = http2;
  http2.connect = function (authority, /** @type {any[]} */ ...rest) {
    noteUrl(authority);
    const owner = whoSends();
    const session = connect(authority, ...rest);
    const options = { ...rest.find((value) => typeof value === "object"), createConnection: undefined };
    /** @type {Map<Sender | undefined, http2.ClientHttp2Session>} */
    const twins = new Map();
    const { request } = session;
    session.request = (...args) => {
      const sender = whoSends();
      if (sender === owner || session.closed || session.destroyed) return request.apply(session, args);
      let twin = twins.get(sender);
      if (!twin || twin.closed || twin.destroyed) {
        twins.set(sender, (twin = connect(authority, options)));
        twin.on("error", () => {}); // Its streams have the error too.
      }
      return twin.request(...args);
    };
    return session.once("close", () => twins.forEach((twin) => twin.close()));
  };
}

module.exports = { followHttp, followHttp2 };
