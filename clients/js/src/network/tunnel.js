// Real connections to a tap.
"use strict";

const { readFileSync } = require("node:fs");
const net = require("node:net");
const tls = require("node:tls");

const { WiretapeError } = require("../errors.js");

// As they are before `intercept` replaces them.
const connectSocket = /** @type {(options: net.TcpSocketConnectOpts) => net.Socket} */ (net.Socket.prototype.connect);
const connectTls = tls.connect;

/** @type {(keyof tls.SecureContextOptions)[]} */
const CONTEXT_OPTIONS = ["ca", "cert", "key", "pfx", "crl", "ciphers", "minVersion", "maxVersion", "secureOptions"];

/** @type {Map<string, tls.SecureContext>} */
const usualContexts = new Map();

/**
 * @typedef {object} Target
 * @property {string} host
 * @property {number} port
 * @property {tls.ConnectionOptions} [tls] the client's options, if it wants TLS
 */

/** @param {import("../taps.js").Tap} tap */
function connectToTap(tap) {
  const { hostname, port } = new URL(tap.url);
  return connectSocket.call(new net.Socket(), { host: hostname, port: Number(port), noDelay: true });
}

/**
 * Turn a new connection to a tap into one to the target.
 * @param {net.Socket} socket
 * @param {import("../taps.js").Tap} tap
 * @param {Target} target
 * @returns {Promise<net.Socket>}
 */
async function tunnel(socket, tap, target) {
  const authority = authorityOf(target);
  const token = /\/token\/([^/]+)/.exec(tap.url)?.[1];
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n${token ? `x-wiretape-token: ${token}\r\n` : ""}\r\n`);
  const status = await statusLine(socket);
  if (!/^\S+ 200/.test(status)) {
    throw Object.assign(new WiretapeError(`the tap refused the tunnel to ${authority}: ${status}`), { code: "ECONNREFUSED" });
  }
  if (!target.tls) return socket;
  const secureContext = trusting(tap.authority, target.tls);
  return connectTls({ ...target.tls, host: target.host, socket, secureContext, session: undefined, timeout: 0 });
}

/**
 * @param {net.Socket} socket
 * @returns {Promise<string>}
 */
function statusLine(socket) {
  return new Promise((resolve, reject) => {
    let head = "";
    const closed = () => resolve("it closed the connection");
    const read = (/** @type {Buffer} */ chunk) => {
      head += chunk.toString("latin1");
      if (!head.includes("\r\n\r\n")) return;
      socket.off("data", read).off("close", closed).pause();
      resolve(head.slice(0, head.indexOf("\r\n")));
    };
    socket.on("data", read).on("close", closed).on("error", reject);
  });
}

/**
 * What the client would trust, and the tap's CA. A host that the tap lets through shows its own certificate.
 * @param {string} authority
 * @param {tls.ConnectionOptions} options
 */
function trusting(authority, options) {
  const isUsual = !options.secureContext && CONTEXT_OPTIONS.every((name) => options[name] === undefined);
  const known = isUsual && usualContexts.get(authority);
  if (known) return known;
  const made = options.secureContext ?? tls.createSecureContext(options);
  // Node 20 forgets the extra roots as soon as one is added.
  made.context.addCACert(options.ca || options.secureContext ? authority : authority + extraRoots());
  if (isUsual) usualContexts.set(authority, made);
  return made;
}

function extraRoots() {
  try {
    return readFileSync(process.env.NODE_EXTRA_CA_CERTS ?? "", "utf8");
  } catch {
    return "";
  }
}

/** @param {{ host?: string | null, port?: number | string | null }} address */
function authorityOf({ host, port }) {
  const name = bare(host);
  return name.includes(":") ? `[${name}]:${Number(port)}` : `${name}:${Number(port)}`;
}

/** @param {string | null | undefined} host */
function bare(host) {
  return (host || "localhost").replace(/^\[|\]$/g, "").toLowerCase();
}

module.exports = { authorityOf, bare, connectToTap, tunnel };
