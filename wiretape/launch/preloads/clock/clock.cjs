// Shifts and pins reads inside a Node agent. Timers, performance.now, hrtime and crypto's bytes are left alone.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

// Deno reads NODE_OPTIONS too, and may not let a preload see the environment.
const folder = globalThis.Deno ? undefined : process.env.WIRETAPE_PINS;
// A process may outlive its tap.
if (folder && fs.existsSync(folder)) {
  const plan = JSON.parse(fs.readFileSync(path.join(folder, "plan.json"), "utf8"));
  const read = plan.pinned ? require("./reads.cjs")(folder, plan) : () => null;
  installClock(plan, read);
  if (plan.pinned) installRandomness(read);
}

function installClock(plan, read) {
  const RealDate = Date;
  const real = Date.now;
  const monotonic = Number(process.hrtime.bigint() / 1000n);
  const shift = Math.round(plan.anchor === null ? plan.shift / 1000 : (plan.anchor + monotonic) / 1000 - real());
  let lead = 0;

  function now() {
    const shifted = real() + shift;
    const pinned = read("clock", () => (shifted + lead) * 1000);
    if (pinned === null) return shifted;
    // A replay outruns its recording, and time must not go back when the recorded reads run out.
    const milliseconds = Math.floor(pinned / 1000);
    lead = Math.max(lead, milliseconds - shifted);
    return milliseconds;
  }

  RealDate.now = now;
  // A proxy shares the real prototype, so instanceof and subclasses work as before.
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
  });

  if (typeof Intl === "undefined") return;
  const formats = Intl.DateTimeFormat.prototype;
  const format = Object.getOwnPropertyDescriptor(formats, "format").get;
  const toParts = formats.formatToParts;
  Object.defineProperty(formats, "format", {
    get() {
      const bound = format.call(this);
      return (date = now()) => bound(date);
    },
  });
  formats.formatToParts = function formatToParts(date = now()) {
    return toParts.call(this, date);
  };
}

function installRandomness(read) {
  const crypto = require("node:crypto");
  const real = Math.random;
  // Math.random's own outputs would give away its state, and with it what libraries draw.
  const fraction = () => Number(crypto.randomBytes(8).readBigUInt64BE() >> 11n) / 2 ** 53;
  Math.random = function random() {
    return read("fraction", fraction) ?? real();
  };
  for (const owner of [crypto, Object.getPrototypeOf(crypto.webcrypto)]) {
    const original = owner.randomUUID;
    owner.randomUUID = function randomUUID(...args) {
      const fresh = original.apply(this, args);
      return read("uuid", () => fresh) ?? fresh;
    };
  }
  require("node:module").syncBuiltinESMExports();
}
