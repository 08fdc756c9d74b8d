// A run: its story above, the timeline on the left and the chosen step on the right.

import { amend, href, listAddress, move } from "../base/address.js";
import { fill, h } from "../base/dom.js";
import { clamp, listKeys } from "../base/keys.js";
import { isExport } from "../base/source.js";
import { emptyState, errorState, iconButton, loading, notice, sentence } from "../base/widgets.js";
import { pickOther } from "../runs/picker.js";
import { stepPane, tabsOf } from "../step/pane.js";
import { earlierForms, renameForms } from "../trying/form.js";
import { keepingOpen } from "./reopening.js";
import { runHeader } from "./story.js";
import { timeline } from "./timeline.js";
import { watchRun } from "./watching.js";

export function runView(route, signal) {
  let [name, run, index, parts, inPane, problem] = [route.name, null, -1, null, null, null];
  const isWide = () => route.query.wide === "1";
  const linkTo = (key) => href("run", name, key, route.tab);
  const toggleWide = () => amend(href("run", name, route.entry, route.entry && route.tab, { wide: isWide() ? "" : "1" }));
  const step = (to) => run?.entries.length && move(href("run", name, run.entries[clamp(to, run.entries)].key, route.tab, route.query));

  const [summary, change, earlier, trouble] = [h(".summary"), h(".stack"), h(".stack"), h(".stack", { role: "status" })];
  const header = h("header.run-header", trouble, change, earlier, summary);
  const element = h(".run", loading());
  // In a narrow window the pane is under the timeline.
  element.addEventListener("click", ({ target }) => target.closest("a.entry, a.chapter") && parts?.pane.element.firstChild.scrollIntoView({ block: element.scrollHeight > element.clientHeight ? "center" : "nearest" }));

  /** Made anew for each recording, so that nothing of one stays on the page of the next. */
  function newParts() {
    const waterfall = timeline((key) => href("run", name, key), signal, iconButton("wide", "Widen or narrow the timeline (t)", toggleWide));
    const pane = stepPane((by) => stepInView(index + by));
    for (const use of ["pointerdown", "focusin", "wheel"]) pane.element.addEventListener(use, stopFollowing, { passive: true });
    return { waterfall, pane, split: h(".split", waterfall.element, pane.element) };
  }

  function take(news) {
    const isAnother = run !== null && news.id !== run.id;
    const isRenamed = name !== news.name;
    // A recording that replaces a run is NAME~ID until it ends, and that is no news.
    const wasMoved = isRenamed && name !== "last" && !name.startsWith(`${news.name}~`);
    if (wasMoved) fill(change, notice("accent", `This run was renamed from ${name}.`));
    if (isAnother) fill(change, notice("accent", "This run was replaced while the page was open. This is the one that has its name now."));
    if (isAnother || isRenamed || !run) {
      renameForms(news, name);
      fill(earlier, earlierForms(news));
    }
    if (isAnother || !run) [run, parts, inPane] = [news, newParts(), null];
    else Object.assign(run, news); // What the pane has drawn holds on to this object.
    name = run.name;
    fill(summary, runHeader(run, linkTo));
    const body = run.entries.length ? parts.split : noSteps(run);
    if (element.lastChild !== body) fill(element, header, body);
    parts.waterfall.show(run);
    if (isAnother && route.entry && !run.entries.some((entry) => entry.key === route.entry)) return amend(href("run", name));
    return isRenamed ? amend(href("run", name, route.entry, route.tab, route.query)) : select();
  }

  /** What is on the page stays there, with whatever was typed into it. */
  function tell(error) {
    if (problem === (problem = error?.message ?? null)) return;
    if (run?.whole) fill(trouble, error && notice("warn", "This page is no longer up to date", sentence(error.message)));
    else if (error) fill(element, errorState(error, h("a.button", { href: listAddress() }, "All runs"), earlierForms({ name })));
  }

  /** With no step in the address, the run decides. So a run that is being recorded is followed. */
  function select() {
    if (!run?.entries.length) return null;
    const key = route.entry ?? run.opening;
    index = run.entries.findIndex((entry) => entry.key === key);
    const entry = run.entries[index];
    parts.split.classList.toggle("wide", isWide());
    parts.waterfall.select(entry, { isFollowing: !route.entry && run.state === "recording" });
    const wanted = JSON.stringify([key, route.tab, entry, index === run.entries.length - 1, run.whole, run.mixed, name]);
    if (inPane === (inPane = wanted)) return null;
    const asShown = entry && hasMadeUpTimes(entry, route.tab) ? { ...run, timed: false } : run;
    return keepingOpen(parts.pane.element, () => parts.pane.show(asShown, index, route.tab, key, !route.entry || key === run.story.ended?.key));
  }

  /** A step that is being read is not taken away by the next one. */
  function stopFollowing() {
    if (!route.entry && run.state === "recording" && index >= 0) amend(href("run", name, run.entries[index].key, route.query));
  }

  /** Goes past the sub-agents that are folded. */
  function stepInView(to) {
    if (!run?.entries.length) return;
    const inView = run.entries.flatMap((entry, at) => (parts.waterfall.isInView(entry) ? [at] : []));
    step(to > index ? (inView.find((at) => at >= to) ?? inView.at(-1)) : (inView.findLast((at) => at <= to) ?? 0));
  }

  function nextError() {
    const failed = run?.entries.flatMap((entry, at) => (entry.error ? [at] : [])) ?? [];
    if (failed.length) step(failed.find((at) => at > index) ?? failed[0]);
  }

  function openTab(key) {
    const entry = run?.entries[index];
    const tab = entry && tabsOf(entry, run)[key - 1];
    if (tab) move(href("run", name, entry.key, tab.name));
  }

  const lookNow = watchRun(route, signal, take, tell);
  const keys = [
    ...listKeys("step", () => index, stepInView),
    [["e"], "Next error", nextError],
    [["1", "2", "3", "4", "5", "6"], "The step's tabs", openTab],
    [["f"], "Fold or unfold the sub-agents", () => parts?.waterfall.foldAll()],
    [["t"], "Widen or narrow the timeline", toggleWide],
    ...(isExport ? [] : [[["c"], "Compare with another run", () => run && pickOther(run)]]),
  ];
  function update(newRoute) {
    route = newRoute;
    lookNow();
    select();
  }
  return {
    element,
    update,
    keys,
    shows: (other) => other.view === "run" && other.name === name,
    get trail() {
      return [name ?? ""];
    },
  };
}

/** An import may have a step's duration, and not the times of its chunks or messages. */
const hasMadeUpTimes = (entry, tab) => entry.unmeasured || (entry.unmeasured_chunks && (tab === "stream" || entry.protocol === "socket"));

function noSteps(run) {
  if (run.state === "recording") return emptyState("Waiting for the first request", h("p", "Steps appear here as the agent makes them."));
  return emptyState("This run has no steps", h("p", "If the agent did make requests, they went past the tap. ", h("code", "wiretape doctor"), " finds out why."));
}
