// One process's reads: the recorded ones while they last, then fresh ones, which are written down.
"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { threadId } = require("node:worker_threads");

const PRELOADS = path.dirname(__dirname) + path.sep;
const LIBRARY = /^node:|[\\/]node_modules[\\/]/;
// This package makes a uuid for whoever calls it.
const GO_BETWEEN = /[\\/]node_modules[\\/]uuid[\\/]/;
const FRAMES = 8;

// Without folder or line, so that it outlasts a move and most edits. Null when it is a library that reads.
function ownSite() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  let frames;
  try {
    Error.prepareStackTrace = (_, all) => all;
    Error.stackTraceLimit = FRAMES;
    Error.captureStackTrace(holder, ownSite);
    frames = holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
  // While another stack is being prepared, V8 gives text.
  for (const frame of Array.isArray(frames) ? frames : []) {
    const file = frame.getFileName();
    if (!file || file.startsWith(__dirname) || GO_BETWEEN.test(file)) continue;
    if (LIBRARY.test(file) || file.startsWith(PRELOADS)) return null;
    return `${path.basename(file).split("?")[0]}:${frame.getFunctionName() ?? ""}`;
  }
  return null;
}

module.exports = function reader(folder, plan) {
  const queues = new Map();
  const written = new Map();
  let file;

  function write(line) {
    try {
      fs.appendFileSync(file, JSON.stringify(line) + "\n");
    } catch {
      // The tap has gone, and the agent need not.
    }
  }

  function create(number) {
    const candidate = path.join(folder, `${number}.reads`);
    try {
      fs.writeFileSync(candidate, "", { flag: "wx" });
    } catch (error) {
      if (error.code === "EEXIST") return false;
      throw error;
    }
    file = candidate;
    return true;
  }

  // Become the first recorded process that is like this one and that no other has become.
  function claim() {
    file = "";
    const program = `node ${path.basename(process.argv[1] ?? "")}`;
    const words = [...process.argv.slice(2), threadId].join("\0");
    const hint = createHash("sha256").update(words).digest().readUInt16BE();
    const alike = plan.processes.filter((other) => other.program === program);
    alike.sort((a, b) => (a.hint !== hint) - (b.hint !== hint));
    try {
      const found = alike.find((other) => create(other.number));
      if (found) {
        const recorded = JSON.parse(fs.readFileSync(path.join(folder, `${found.number}.json`), "utf8"));
        for (const [source, site, values] of recorded) queues.set(`${source} ${site}`, values.reverse());
      } else {
        for (let number = plan.next; !create(number); number++);
      }
    } catch {
      return;
    }
    write([program, hint]);
  }

  return function read(source, fresh) {
    const site = ownSite();
    if (site === null) return null;
    if (file === undefined) claim();
    const key = `${source} ${site}`;
    const recorded = queues.get(key)?.pop() ?? null;
    if (recorded !== null) return recorded;
    const value = fresh();
    written.set(key, (written.get(key) ?? 0) + 1);
    // One more shows that the limit was passed.
    if (written.get(key) <= plan.site_limit + 1) write([source, site, value, 0]);
    return value;
  };
};
