// Which sockets lead to a tap: those to an address that an HTTP client has asked for. A database's are left alone.
"use strict";

const net = require("node:net");
const tls = require("node:tls");

const { WiretapeError } = require("../errors.js");
const { Line } = require("./line.js");
const { isLoopback, isOwnServer, noteCaller } = require("./own-servers.js");
const { authorityOf, bare } = require("./tunnel.js");

/** @typedef {import("./sender.js").Sender} Sender */
/** @typedef {() => Sender | undefined} WhoSends Undefined for the runner's own traffic, which is left alone. */

/** @type {Set<string>} */
const asked = new Set();

/** @param {{ host?: string | null, port?: number | string | null }} address */
function noteAddress(address) {
  asked.add(authorityOf(address));
}

/** @param {unknown} url anything that is not a URL is passed over */
function noteUrl(url) {
  if (!URL.canParse(String(url))) return;
  const { hostname, port, protocol } = new URL(String(url));
  if (/^https?:$/.test(protocol)) noteAddress({ host: hostname, port: port || (protocol === "https:" ? 443 : 80) });
}

/** @param {WhoSends} whoSends */
function replaceSockets(whoSends) {
  for (const [name, value] of Object.entries(process.env)) if (/^(https?|all)_proxy$/i.test(name)) noteUrl(value);

  const { connect } = net.Socket.prototype;
  net.Socket.prototype.connect = function (/** @type {any[]} */ ...args) {
    const [options, callback] = Array.isArray(args[0]) ? args[0] : connectArguments(args);
    const sender = isForTap(options) && whoSends();
    if (!sender) return Reflect.apply(connect, this, args);
    if (this instanceof tls.TLSSocket) return stop(this, authorityOf(options), sender);
    if (callback) this.once("connect", callback);
    new Line(this, { host: bare(options.host), port: Number(options.port) }, sender);
    return this;
  };

  const connectTls = tls.connect;
  tls.connect = function (/** @type {any[]} */ ...args) {
    const [options, callback] = connectArguments(args);
    const beneath = options.socket && Line.of(options.socket);
    const offered = Array.isArray(options.ALPNProtocols) ? options.ALPNProtocols : [];
    const sender = (options.socket ? beneath : isForTap(options, offered.includes("h2"))) && whoSends();
    if (!sender) return Reflect.apply(connectTls, this, args);
    // HTTP/2 mixes the requests of several tests on one connection, so it is only for clients that have nothing else.
    const ALPNProtocols = offered.includes("h2") && !offered.includes("http/1.1") ? ["h2"] : ["http/1.1"];
    const { host, port } = beneath?.target ?? options;
    const socket = new net.Socket();
    new Line(socket, { host: bare(host), port: Number(port), tls: { ...options, ALPNProtocols } }, sender);
    if (callback) socket.once("secureConnect", callback);
    if (beneath) socket.once("close", () => options.socket.destroy());
    return options.timeout ? socket.setTimeout(options.timeout) : socket;
  };
}

/**
 * Call before the first byte of a request is written to a socket.
 * @param {net.Socket} socket
 * @param {object} request
 * @param {Sender} sender
 * @param {boolean} isListening see `Line.carry`
 */
function sendOn(socket, request, sender, isListening) {
  const line = Line.of(socket);
  if (line) return line.carry(request, sender, isListening);
  sender.unanswered.delete(request);
  // A mock's socket and a Unix socket have no port.
  const remote = /** @type {any} */ (socket)._handle && { host: socket.remoteAddress, port: socket.remotePort };
  if (remote?.port && !isOwnServer(remote)) stop(socket, authorityOf(remote), sender);
  else if (remote) noteCaller(socket, sender);
}

/**
 * @template {net.Socket} Socket
 * @param {Socket} socket
 * @param {string} authority
 * @param {Sender} sender
 */
function stop(socket, authority, sender) {
  const problem =
    `a request was stopped, because its connection to ${authority} goes past the tap. It was opened before wiretape ` +
    "was loaded, or by an agent with a transport of its own, such as SOCKS. Use the default agent in tests";
  sender.fail(problem);
  return socket.destroy(new WiretapeError(problem));
}

/**
 * @param {{ host?: string, port?: number | string, path?: string }} options
 * @param {boolean} [isHttp] whether the options themselves show that it is
 */
function isForTap(options, isHttp = false) {
  if (options.path || !options.port || isOwnServer(options)) return false;
  const isWeb = [80, 443].includes(Number(options.port)) && !isLoopback(options.host);
  return isHttp || isWeb || asked.has(authorityOf(options));
}

/**
 * Read (options), (port, host), (port, host, options) or (path), each with or without a callback.
 * @param {any[]} args
 */
function connectArguments(args) {
  const [first, second] = args;
  const options = Object.assign({}, ...args.filter((value) => typeof value === "object"));
  const place = typeof first === "object" ? {} : Number(first) >= 0 ? { port: first } : { path: first };
  const callback = args.find((value) => typeof value === "function");
  return [{ ...place, ...(typeof second === "string" && { host: second }), ...options }, callback];
}

module.exports = { noteAddress, noteUrl, replaceSockets, sendOn };
