// The store's runs as far as they are known. Names come first, and totals follow.

import { noClickUnderWay } from "../base/pointer.js";
import { isExport, read, repeat } from "../base/source.js";

const POLL = 1500;

export const catalog = { runs: new Map(), version: 0, unlisted: 0, pending: 0, store: "", storeWord: null };

/** The runs that are `wanted` get their totals first. */
async function catchUp(wanted = []) {
  const news = await read("runs", {}, [["since", catalog.version], ...wanted.map((run) => ["want", run.name])]);
  if (news.version < catalog.version) return; // A later answer has overtaken this one.
  for (const name of news.gone) catalog.runs.delete(name);
  for (const run of news.runs) catalog.runs.set(run.name, run);
  Object.assign(catalog, { version: news.version, unlisted: news.unlisted, pending: news.pending, store: news.store, storeWord: news.store_word });
}

/** Calls `changed` with no argument whenever there is news, or with an error. */
export function watchCatalog(signal, changed, inSight = () => []) {
  let shownVersion = null;
  return repeat(signal, async () => {
    try {
      await catchUp(inSight().filter((run) => !run.status));
      await noClickUnderWay();
      if (signal.aborted) return null;
      if (shownVersion !== catalog.version) changed();
      shownVersion = catalog.version;
      return isExport ? null : catalog.pending ? 20 : POLL;
    } catch (error) {
      changed(error);
      shownVersion = null;
      return 2 * POLL;
    }
  });
}

/** What a recording is called now, if no run has its former name any more. A version that was set aside is not it. */
export async function nameOfRecording(id, formerName) {
  do await catchUp();
  while (catalog.unlisted > 0);
  if (catalog.runs.has(formerName)) return null;
  return [...catalog.runs.values()].find((run) => run.id === id && !run.name.startsWith(`${formerName}~`))?.name ?? null;
}

export function matches(run, { name = "", status = "", model = "" }) {
  const lower = run.name.toLowerCase();
  const named = name.toLowerCase().split(/\s+/).every((word) => lower.includes(word));
  const hasStatus = status === "errors" ? run.errors > 0 : run.status === status; // A run that had errors may also have failed.
  return named && (!status || hasStatus) && (!model || [run.plain_models, run.models].some((names) => names?.includes(model)));
}

/** Newest first, with each fork under its parent. A family is as new as its newest member. */
export function arranged(runs) {
  const newest = runs.toSorted((a, b) => (a.started < b.started) - (a.started > b.started) || (a.name > b.name) - (a.name < b.name));
  const byId = new Map(newest.map((run) => [run.id, run]));
  const parentOf = (run) => (run.forked_from ? byId.get(run.forked_from.id) : undefined);
  const forks = Map.groupBy(newest, parentOf);
  const [rows, placed] = [[], new Set()];
  for (let root of newest) {
    if (placed.has(root)) continue;
    for (const seen = new Set([root]); parentOf(root) && !seen.has(parentOf(root)); seen.add(root)) root = parentOf(root);
    for (const stack = [{ run: root, depth: 0 }]; stack.length; ) {
      const row = stack.pop();
      if (placed.has(row.run)) continue;
      placed.add(row.run);
      rows.push(row);
      for (const run of forks.get(row.run)?.toReversed() ?? []) stack.push({ run, depth: row.depth + 1 });
    }
  }
  return rows;
}
