// The frame, and which view is in it. A view is `{element, trail, update(route), keys}`, and ends with its signal.
// One that outlasts a change of its run's name also has `shows(route)`.

import { currentRoute, go, href, listAddress, withStorage } from "./base/address.js";
import { fill, h } from "./base/dom.js";
import { embedded } from "./base/embedded.js";
import { icon } from "./base/icons.js";
import { listenForKeys, showKeys } from "./base/keys.js";
import { isExport, read } from "./base/source.js";
import { inline } from "./base/text.js";
import { badge, emptyState, iconButton } from "./base/widgets.js";
import { compareView } from "./compare/view.js";
import { runView } from "./run/view.js";
import { runsView } from "./runs/view.js";

const VIEWS = { runs: runsView, run: runView, compare: compareView, report: compareView };

const trail = h("nav.trail", { "aria-label": "Where you are" });
// A file of two runs cannot compare any others, so this link is the way back to the two.
const comparison = embedded?.opening.startsWith("#/compare/") && h("a.button.quiet", { href: embedded.opening }, icon("compare"), "Comparison");
const extras = h(".extras", comparison, isExport && badge("Read-only copy"));
const main = h("main");
let [current, shownTrail] = [null, null];

const keys = () => [
  ...current.view.keys,
  [["u"], "All runs", () => go(listAddress())],
  [["d"], "Light or dark", switchTheme],
  [["?"], "This list", () => showKeys(keys())],
];

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage(() => localStorage.setItem("theme", root.dataset.theme));
}

function nowhere() {
  const element = emptyState("There is nothing at this address", h("a.button", { href: href("runs") }, "All runs"));
  return { element, trail: ["Not found"], update() {}, keys: [] };
}

function navigate() {
  const route = currentRoute();
  const identity = JSON.stringify([route.view, route.name, route.a, route.b]);
  if (!(current?.view.shows?.(route) ?? identity === current?.identity)) {
    current?.life.abort();
    const life = new AbortController();
    const view = (VIEWS[route.view] ?? nowhere)(route, life.signal);
    current = { identity, life, view };
    fill(main, view.element);
  }
  if (comparison) comparison.hidden = route.view === "compare";
  if (comparison && location.hash.startsWith(embedded.opening)) comparison.href = location.hash;
  current.view.update(route);
  showTrail(current.view.trail);
}

function showTrail(parts) {
  if (shownTrail === (shownTrail = JSON.stringify([listAddress(), parts]))) return;
  fill(trail, h("a", { href: listAddress() }, "Runs"), parts.map((part) => [icon("right"), h("span", inline(part))]));
  document.title = `${parts.at(-1) ?? "Runs"} · wiretape`;
}

withStorage(() => localStorage.theme && (document.documentElement.dataset.theme = localStorage.theme));
const brand = h("a.brand", { href: href("runs") }, icon("logo"), h("span", "wiretape"));
const tools = [iconButton("keys", "Keys (?)", () => showKeys(keys())), iconButton("theme", "Light or dark (d)", switchTheme)];
document.body.append(h("header.top", brand, trail, extras, tools), main);
if (isExport && !location.hash) history.replaceState(null, "", embedded.opening);
addEventListener("hashchange", navigate);
listenForKeys(keys);
navigate();
read("about").then(
  (about) => about.report && extras.append(h("a.button.quiet", { href: href("report") }, "Report")),
  () => {}, // The view says what is wrong.
);
