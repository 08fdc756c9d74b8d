// The frame, and which view is in it. A view is `{element, trail, update(route), keys}`, and ends with its signal.

import { currentRoute, go, href } from "./base/address.js";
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
const extras = h(".extras", isExport && badge("Read-only copy"));
const main = h("main");
let current = null;

const keys = () => [
  ...current.view.keys,
  [["u"], "All runs", () => go(href("runs"))],
  [["d"], "Light or dark", switchTheme],
  [["?"], "This list", () => showKeys(keys())],
];

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem("theme", root.dataset.theme));
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may deny storage to a file, and then the theme lasts as long as the page.
  }
}

function nowhere() {
  const element = emptyState("There is nothing at this address", h("a.button", { href: href("runs") }, "All runs"));
  return { element, trail: ["Not found"], update() {}, keys: [] };
}

function navigate() {
  const route = currentRoute();
  const identity = JSON.stringify([route.view, route.name, route.a, route.b]);
  if (identity !== current?.identity) {
    current?.life.abort();
    const life = new AbortController();
    const view = (VIEWS[route.view] ?? nowhere)(route, life.signal);
    current = { identity, life, view };
    fill(main, view.element);
    fill(trail, h("a", { href: href("runs") }, "Runs"), view.trail.map((part) => [icon("right"), h("span", inline(part))]));
    document.title = `${view.trail.at(-1) ?? "Runs"} · wiretape`;
  }
  current.view.update(route);
}

withStorage((storage) => storage.theme && (document.documentElement.dataset.theme = storage.theme));
const brand = h("a.brand", { href: href("runs") }, icon("logo"), h("span", "wiretape"));
const tools = [iconButton("keys", "Keys (?)", () => showKeys(keys())), iconButton("theme", "Light or dark (d)", switchTheme)];
document.body.append(h("header.top", brand, trail, extras, tools), main);
if (isExport && !location.hash) history.replaceState(null, "", embedded.opening);
addEventListener("hashchange", navigate);
listenForKeys(keys);
navigate();
read("about").then(
  (about) => about.report && extras.append(h("a.button.quiet", { href: href("report") }, "Miss report")),
  () => {}, // The view says what is wrong.
);
