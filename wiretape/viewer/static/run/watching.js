// Keeping a run's page up to date. A run grows while it is recorded, and may be renamed or replaced at any time.

import { noClickUnderWay } from "../base/pointer.js";
import { isExport, read, repeat } from "../base/source.js";
import { nameOfRecording } from "../runs/catalog.js";

const WHILE_RECORDED = 600;
const AT_REST = 2000;

// The recording that each name last stood for. It outlasts the view, since Back may lead to a name that is gone.
const recordings = new Map();

/**
 * Gives `take` each new version of the run, and `tell` the error of each look or else null.
 * Returns a function that looks at once, since the steps of a run at rest may be those of another by now.
 */
export function watchRun({ name, entry }, signal, take, tell) {
  let [latest, isLooking] = [null, false];

  async function ask(route, hints) {
    const news = await read(route, { name }, hints);
    if (!news.unchanged) await noClickUnderWay();
    if (signal.aborted) return;
    tell(null);
    if (news.unchanged) return;
    [latest, name] = [news, news.name];
    recordings.set(name, news.id);
    await take({ ...news });
  }

  async function askAll() {
    if (!latest && !isExport) await ask("sketch", /^\d{1,9}$/.test(entry) ? [["step", entry]] : []);
    await ask("run", latest?.whole ? [["known", latest.version]] : []);
  }

  async function askUnderNewName(error) {
    const newName = !isExport && recordings.has(name) && (await nameOfRecording(recordings.get(name), name));
    if (!newName) throw error;
    name = newName;
    await askAll();
  }

  async function look() {
    if (isLooking) return;
    isLooking = true;
    await askAll().catch(askUnderNewName).catch(tell);
    isLooking = false;
  }

  const isWatched = () => !isExport && Boolean(latest?.whole && latest.watched);
  repeat(signal, async () => {
    await look();
    if (!isWatched()) return null;
    return latest.state === "recording" ? WHILE_RECORDED : AT_REST;
  });
  return () => isWatched() && latest.state !== "recording" && look();
}
