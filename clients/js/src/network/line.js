// A socket that leads to one test's tap after another.
//
// Clients keep connections in pools that outlive a test, and that tests which run at the same time share. So a client's
// socket is connected to nothing. What it writes goes into a real connection to the tap of whoever made the request
// that it carries, and that connection is replaced when a request of someone else's comes. HTTP/1.1 finishes one
// exchange before it begins the next, so nothing is cut short. TLS is beneath the switch, on the real connection.
"use strict";

const net = require("node:net");
const { setImmediate } = require("node:timers");

const { context } = require("./sender.js");
const { bare, connectToTap, tunnel } = require("./tunnel.js");

/** @typedef {import("./sender.js").Sender} Sender */
/** @typedef {{ raw: net.Socket, ready: Promise<net.Socket>, open?: net.Socket }} Connection */

/** @type {WeakMap<object, Line>} */
const lines = new WeakMap();

/** What stands behind a client's socket. */
class Line {
  /** @type {Connection | undefined} */
  #connection;
  /** @type {object | undefined} */
  #request;
  /** @type {Sender | undefined} */
  #listener;
  #isReferenced = true;
  #socket;
  #sender;

  /** @param {object} socket */
  static of(socket) {
    return lines.get(socket);
  }

  /**
   * Take over a socket that was about to connect.
   * @param {net.Socket} socket
   * @param {import("./tunnel.js").Target} target
   * @param {Sender} sender whose bytes it carries until `carry` says otherwise
   */
  constructor(socket, target, sender) {
    this.target = target;
    this.#socket = socket;
    this.#sender = this.#listener = sender;
    lines.set(socket, this);
    this.#replaceMethods();
    if (target.tls) this.#addTlsMethods(target.tls);
    Object.assign(socket, { connecting: true });
    setImmediate(() => {
      if (socket.destroyed) return;
      Object.assign(socket, { connecting: false });
      for (const event of ["connect", "ready", ...(target.tls ? ["secureConnect"] : [])]) socket.emit(event);
    });
  }

  /**
   * Call before the first byte of a request is written.
   * @param {object} request
   * @param {Sender} sender
   * @param {boolean} isListening whether what the socket's events set off is the sender's doing
   */
  carry(request, sender, isListening) {
    this.#answered();
    if (sender !== this.#sender) this.#disconnect();
    this.#sender = sender;
    this.#listener = isListening ? sender : undefined;
    this.#request = request;
    sender.unanswered.add(request);
  }

  #replaceMethods() {
    const socket = this.#socket;
    /** @typedef {(error?: Error | null) => void} Done */
    /** @typedef {{ chunk: Buffer | string, encoding: BufferEncoding }} Piece */
    const bytes = (/** @type {Piece} */ { chunk, encoding }) =>
      typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk;
    Object.defineProperty(socket, "pending", { get: () => socket.connecting, configurable: true });
    Object.assign(socket, {
      _read: () => this.#connection?.open?.resume(),
      _write: (/** @type {Buffer} */ chunk, /** @type {BufferEncoding} */ encoding, /** @type {Done} */ done) =>
        this.#write(bytes({ chunk, encoding }), done),
      _writev: (/** @type {Piece[]} */ pieces, /** @type {Done} */ done) =>
        this.#write(Buffer.concat(pieces.map(bytes)), done),
      _final: (/** @type {Done} */ done) => {
        if (this.#connection) this.#connection.ready.then((open) => open.end(), ignore);
        else this.#receive(null);
        done();
      },
      _destroy: (/** @type {Error | null} */ error, /** @type {Done} */ done) => {
        this.#answered();
        this.#disconnect();
        net.Socket.prototype._destroy.call(socket, error, done);
      },
      ref: () => ((this.#isReferenced = true), this.#connection?.raw.ref(), socket),
      unref: () => ((this.#isReferenced = false), this.#connection?.raw.unref(), socket),
    });
  }

  /** @param {import("node:tls").ConnectionOptions} options */
  #addTlsMethods({ ALPNProtocols, servername }) {
    const alpnProtocol = /** @type {string[]} */ (ALPNProtocols)[0];
    const socket = Object.assign(/** @type {any} */ (this.#socket), { encrypted: true, authorized: true });
    Object.assign(socket, { alpnProtocol, servername, isSessionReused: () => false, disableRenegotiation: ignore });
    for (const name of ["getPeerCertificate", "getPeerX509Certificate", "getCipher", "getProtocol", "getSession"]) {
      const before = name === "getPeerCertificate" ? {} : undefined;
      socket[name] = (/** @type {unknown[]} */ ...values) =>
        /** @type {any} */ (this.#connection?.open)?.[name](...values) ?? before;
    }
  }

  /**
   * @param {Buffer} chunk
   * @param {(error?: Error) => void} done
   */
  #write(chunk, done) {
    this.#keepAwake();
    if (!this.#connection) {
      // A client that speaks to a proxy gets the tap for one. That goes on to the proxy of the environment, if it must.
      const [, method, target = ""] = /^([A-Z]+) (\S+) HTTP\//.exec(chunk.toString("latin1", 0, 65_536)) ?? [];
      const [, host, port] = (method === "CONNECT" && /^(.+):(\d+)$/.exec(target)) || [];
      if (host) {
        this.target = { host: bare(host), port: Number(port) };
        setImmediate(() => this.#receive(Buffer.from("HTTP/1.1 200 Connection established\r\n\r\n")));
        return done();
      }
      try {
        this.#connect(/^https?:/.test(target));
      } catch (error) {
        return done(/** @type {Error} */ (error));
      }
    }
    // Failures reach the socket as events.
    this.#connection?.ready.then((open) => open.write(chunk, () => done()), ignore);
  }

  /** @param {boolean} asProxy */
  #connect(asProxy) {
    const tap = this.#sender.tap();
    const raw = connectToTap(tap);
    const ready = asProxy ? Promise.resolve(raw) : tunnel(raw, tap, this.target);
    /** @type {Connection} */
    const connection = (this.#connection = { raw, ready });
    const fail = (/** @type {Error} */ error) => {
      if (connection === this.#connection) context.run(this.#listener, () => this.#socket.destroy(error));
    };
    const receive = (/** @type {Buffer | null} */ chunk) => connection === this.#connection && this.#receive(chunk);
    this.#sender.sockets.add(this.#socket);
    if (!this.#isReferenced) raw.unref();
    raw.on("error", fail);
    ready.then((open) => {
      connection.open = open;
      open.on("error", fail).on("end", () => receive(null));
      open.on("data", (chunk) => receive(chunk) || open.pause()).resume();
    }, fail);
  }

  /** @param {Buffer | null} chunk */
  #receive(chunk) {
    this.#answered();
    this.#keepAwake();
    return context.run(this.#listener, () => {
      const wantsMore = this.#socket.push(chunk);
      if (!chunk) this.#socket.read(0); // As Node does, so that a socket which nobody reads still ends.
      return wantsMore;
    });
  }

  #answered() {
    if (this.#request) this.#sender.unanswered.delete(this.#request);
    this.#request = undefined;
  }

  /** Put off the socket's idle timeout. */
  #keepAwake() {
    /** @type {any} */ (this.#socket)._unrefTimer();
  }

  #disconnect() {
    this.#sender.sockets.delete(this.#socket);
    this.#connection?.open?.destroy();
    this.#connection?.raw.destroy();
    this.#connection = undefined;
  }
}

function ignore() {}

module.exports = { Line };
