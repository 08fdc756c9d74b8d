// Follows the requests of every copy of undici, and so of `fetch`, `WebSocket` and the SDKs that use them.
"use strict";

const { channel } = require("node:diagnostics_channel");
const EventEmitter = require("node:events");

const { WiretapeError } = require("../errors.js");
const { context } = require("./sender.js");
const { noteUrl, sendOn } = require("./sockets.js");

/** @typedef {import("./sender.js").Sender} Sender */

const PIPELINED = "tests that run at the same time cannot share a pipelined connection. Leave undici's pipelining at 1";

/** Node holds a channel weakly. */
const channels = ["request:create", "request:error", "client:sendHeaders"].map((name) => channel(`undici:${name}`));

/** @param {import("./sockets.js").WhoSends} whoSends */
function followUndici(whoSends) {
  const [created, failed, sending] = channels;
  /** @type {WeakMap<object, Sender>} */
  const senders = new WeakMap();
  /** @type {WeakMap<object, { completed: boolean, aborted: boolean }>} */
  const lastOn = new WeakMap();

  created.subscribe((/** @type {any} */ { request }) => {
    const sender = whoSends();
    if (!sender) return;
    noteUrl(request.origin);
    senders.set(request, sender);
    sender.unanswered.add(request);
  });

  failed.subscribe((/** @type {any} */ { request }) => senders.get(request)?.unanswered.delete(request));

  sending.subscribe((/** @type {any} */ { request, socket }) => {
    const [sender, last] = [senders.get(request), lastOn.get(socket)];
    if (!sender) return;
    lastOn.set(socket, request);
    if (last && !last.completed && !last.aborted && senders.get(last) !== sender) {
      for (const each of [last, request]) senders.get(each)?.fail(PIPELINED);
      socket.destroy(new WiretapeError(PIPELINED));
    } else {
      // The end of an answer sets off the next request in a pool's queue, which may be anyone's.
      sendOn(socket, request, sender, Boolean(request.upgrade));
    }
  });

  followQueues(whoSends);
}

/**
 * A pool with a limit on its connections queues a request before undici announces it, and so its sender is lost.
 *
 * Each copy of undici has classes of its own. What they share is that they extend EventEmitter, whose constructor calls
 * `init`. A pool hands its client the very options that it was given, so the sender is kept with those.
 * @param {import("./sockets.js").WhoSends} whoSends
 */
function followQueues(whoSends) {
  /** @type {WeakMap<object, Sender | undefined>} */
  const queued = new WeakMap();
  const emitter = /** @type {any} */ (EventEmitter);
  const { init } = emitter;
  emitter.init = function (/** @type {unknown[]} */ ...args) {
    if (typeof this.dispatch === "function" && typeof this.pipeline === "function") follow(this);
    return init.apply(this, args);
  };

  /** @param {any} dispatcher */
  function follow(dispatcher) {
    const isClient = "pipelining" in dispatcher;
    Object.defineProperty(dispatcher, "dispatch", { value: dispatch, writable: true, configurable: true });

    /**
     * @this {unknown}
     * @param {object} options
     * @param {unknown} handler
     */
    function dispatch(options, handler) {
      const proceed = () => Object.getPrototypeOf(dispatcher).dispatch.call(this, options, handler);
      if (Object(options) !== options) return proceed();
      if (!isClient) return queued.set(options, whoSends()), proceed();
      const sender = queued.get(options);
      queued.delete(options);
      return sender ? context.run(sender, proceed) : proceed();
    }
  }
}

module.exports = { followUndici };
