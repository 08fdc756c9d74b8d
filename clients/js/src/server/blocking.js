// Blocking calls to the thread in `thread.js`.
//
// Tests fake timers and mock `fetch` and `http`, none of which reaches another thread. And a call that blocks can be
// made where nothing can be awaited: in `spawnSync`, in a `--require`, or as the process exits.
"use strict";

const { MessageChannel, Worker, receiveMessageOnPort } = require("node:worker_threads");

const { WiretapeError } = require("../errors.js");

const LONGEST_WAIT = 600_000;

/** @type {{ port: import("node:worker_threads").MessagePort, answered: Int32Array } | undefined} */
let thread;

/**
 * @param {"start" | "stop" | "call"} job
 * @param {object} order
 * @returns {any}
 */
function inThread(job, order) {
  const { port, answered } = (thread ??= startThread());
  Atomics.store(answered, 0, 0);
  port.postMessage({ job, order });
  Atomics.wait(answered, 0, 0, LONGEST_WAIT);
  const answer = receiveMessageOnPort(port)?.message;
  if (!answer) {
    thread = undefined; // Its late answer must not be taken for that of the next call.
    throw new WiretapeError("the server did not answer");
  }
  if (answer.error !== undefined) throw new WiretapeError(`the server has ended: ${answer.error}`);
  return answer.value;
}

function startThread() {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  // With no flags and no variables it loads none of the user's preloads, wiretape/node among them.
  const options = { execArgv: [], env: {}, workerData: { port: port2, answered }, transferList: [port2] };
  new Worker(require.resolve("./thread.js"), options).unref();
  return { port: port1, answered };
}

module.exports = { inThread };
