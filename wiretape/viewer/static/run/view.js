// A run: its story above, the timeline on the left and the chosen step on the right.

import { href, move } from "../base/address.js";
import { fill, h } from "../base/dom.js";
import { clamp, listKeys } from "../base/keys.js";
import { isExport, read, repeat } from "../base/source.js";
import { emptyState, errorState, iconButton, loading } from "../base/widgets.js";
import { pickOther } from "../runs/picker.js";
import { stepPane, tabsOf } from "../step/pane.js";
import { runHeader } from "./story.js";
import { timeline } from "./timeline.js";

const POLL = 600;

export function runView(route, signal) {
  const { name } = route;
  let [run, index] = [null, -1];
  const isWide = () => route.query.wide === "1";
  const linkTo = (key) => href("run", name, key, route.tab);
  const toggleWide = () => move(href("run", name, route.entry, route.entry && route.tab, { wide: isWide() ? "" : "1" }));
  const step = (to) => run?.entries.length && move(href("run", name, run.entries[clamp(to, run.entries)].key, route.tab, route.query));

  const header = h("header.run-header");
  const waterfall = timeline((key) => href("run", name, key), signal, iconButton("wide", "Widen or narrow the timeline (t)", toggleWide));
  const pane = stepPane((by) => step(index + by));
  const split = h(".split", waterfall.element, pane.element);
  const element = h(".run", loading());

  function take(newRun) {
    run = newRun;
    fill(header, runHeader(run, linkTo));
    const body = run.entries.length ? split : noSteps(run);
    if (element.lastChild !== body) fill(element, header, body);
    waterfall.show(run);
    select();
  }

  /** With no step in the address, the run decides. So a run that is being recorded is followed. */
  function select() {
    if (!run?.entries.length) return;
    const key = route.entry ?? run.opening;
    const before = index;
    index = run.entries.findIndex((entry) => entry.key === key);
    split.classList.toggle("wide", isWide());
    waterfall.select(index, { scroll: index !== before });
    pane.show(run, index, route.tab, key);
  }

  repeat(signal, async () => {
    try {
      const news = await read("run", { name }, run ? [["known", run.whole ? run.version : ""]] : [["quick", "1"]]);
      if (!news.unchanged && !signal.aborted) take(news);
      return !run.whole ? 50 : isExport || run.state !== "recording" ? null : POLL;
    } catch (error) {
      fill(element, errorState(error, h("a.button", { href: href("runs") }, "All runs")));
      return null;
    }
  });

  function nextError() {
    const failed = run?.entries.flatMap((entry, at) => (entry.error ? [at] : [])) ?? [];
    if (failed.length) step(failed.find((at) => at > index) ?? failed[0]);
  }

  function openTab(key) {
    const entry = run?.entries[index];
    const tab = entry && tabsOf(entry)[key - 1];
    if (tab) move(href("run", name, entry.key, tab.name));
  }

  const keys = [
    ...listKeys("step", () => index, step),
    [["e"], "Next error", nextError],
    [["1", "2", "3", "4", "5"], "The step's tabs", openTab],
    [["t"], "Widen or narrow the timeline", toggleWide],
    ...(isExport ? [] : [[["c"], "Compare with another run", () => run && pickOther(run)]]),
  ];
  function update(newRoute) {
    route = newRoute;
    select();
  }
  return { element, trail: [name ?? ""], update, keys };
}

function noSteps(run) {
  if (run.state === "recording") return emptyState("Waiting for the first request", h("p", "Steps appear here as the agent makes them."));
  return emptyState("This run has no steps", h("p", "If the agent did make requests, they went past the tap. ", h("code", "wiretape doctor"), " finds out why."));
}
