// The chosen entry of the timeline, under its tabs.

import { href } from "../base/address.js";
import { fill, h } from "../base/dom.js";
import { isExport, read } from "../base/source.js";
import { stepBadges } from "../base/status.js";
import { oneLine } from "../base/text.js";
import { emptyState, iconButton, loading, localLink, showWhenReady } from "../base/widgets.js";
import { forkTab } from "../trying/fork.js";
import { resendTab } from "../trying/resend.js";
import { filesTab } from "./files.js";
import { localEntry, overview } from "./overview.js";
import { rawTab } from "./raw.js";
import { streamTab } from "./stream.js";

const isStep = (entry) => Boolean(entry.step);
const canTry = (entry) => !isExport && entry.kind !== "mark" && entry.protocol !== "socket" && !["blocked", "still open"].includes(entry.ending);
const canResend = (entry) => canTry(entry) && isStep(entry) && entry.protocol !== "stdio" && entry.kind !== "recorded";
const anyOverview = (step, run, entry) => (step ? overview(step, run, entry) : localEntry(run, entry));

// Each has its name in the address, its label, the entries that have it, what it reads of a step, and what draws it.
const TABS = [
  { name: "", label: (entry) => (entry.kind === "model" ? "Conversation" : "Overview"), has: () => true, route: "step", draw: anyOverview },
  { name: "raw", label: () => "Raw", has: isStep, route: "raw", draw: rawTab },
  { name: "stream", label: () => "Stream", has: (entry) => entry.streamed, route: "raw", draw: streamTab },
  { name: "resend", label: () => "Resend", has: canResend, draw: resendTab },
  { name: "fork", label: () => "Fork", has: canTry, draw: forkTab },
  { name: "files", label: () => "Files", has: (entry, run) => run.has_workspace && entry.kind !== "mark", draw: filesTab },
];

export const tabsOf = (entry, run) => TABS.filter((tab) => tab.has(entry, run));

export function stepPane(moveBy) {
  const [title, tabs] = [h(".line"), h("nav.tabs", { "aria-label": "Parts of the step" })];
  const [previous, next] = [iconButton("left", "Previous step (←)", () => moveBy(-1)), iconButton("right", "Next step (→)", () => moveBy(1))];
  const body = h(".pane-body", { tabindex: 0, role: "region", "aria-label": "The step" });
  const element = h("section.pane", h("header.pane-head", title, previous, next), tabs, body);
  let [shownPlace, shownState] = [null, null];

  async function show(run, index, tabName, key, atAnswer) {
    const entry = run.entries[index];
    const tab = entry && (tabsOf(entry, run).find((each) => each.name === tabName) ?? TABS[0]);
    [previous.disabled, next.disabled] = [index <= 0, index === run.entries.length - 1];
    if (!entry) {
      shownPlace = shownState = null;
      [title, tabs].forEach((part) => fill(part));
      return showWhenReady(body, async () => (run.whole ? emptyState(`This run has no step ${key}`) : loading()));
    }
    const kind = entry.step ? `Step ${entry.step}` : entry.kind === "mark" ? "Mark" : "Tool";
    fill(title, h("h2", kind), h("span.subject.clip", oneLine(entry.name ?? "")), stepBadges(entry, run.mixed));
    const link = (each) => localLink(".tab", href("run", run.name, key, each.name), { "aria-current": String(each === tab) }, each.label(entry));
    const hadFocus = tabs.contains(document.activeElement);
    fill(tabs, tabsOf(entry, run).map(link));
    if (hadFocus) tabs.querySelector("[aria-current=true]")?.focus();

    // While a run fills in, what is being read or typed stays unless this very step, or the run's name, has changed.
    const [place, state] = [`${key}/${tab.name}`, `${entry.ending}/${entry.received}/${run.name}`];
    if (place === shownPlace && state === shownState) return null;
    const hasMoved = place !== shownPlace;
    [shownPlace, shownState] = [place, state];
    const isShown = await showWhenReady(body, async () => {
      const step = entry.step && tab.route ? await read(tab.route, { name: run.name, step: entry.step }) : null;
      return h(".content", { "data-shows": place }, await tab.draw(step, run, entry));
    });
    const answer = atAnswer && body.querySelector(".answer");
    const top = answer ? answer.getBoundingClientRect().top - body.firstChild.getBoundingClientRect().top : 0;
    if (isShown && hasMoved) body.scrollTop = top > body.clientHeight * 0.8 ? top - body.clientHeight * 0.4 : 0;
    return null;
  }

  return { element, show };
}
