// The keyboard. A view gives its keys as a table of `[keys, meaning, action]`, which is also their list.

import { h } from "./dom.js";

const SHOWN_AS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

export function listenForKeys(currentKeys) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (belongsToTarget(event)) return;
    const action = currentKeys().find(([keys]) => keys.includes(event.key))?.[2];
    if (!action) return;
    event.preventDefault();
    action(event.key);
  });
}

function belongsToTarget({ key, target }) {
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    return !(target.type === "search" && ["ArrowUp", "ArrowDown", "Enter"].includes(key));
  }
  if (key === "Enter") return target.matches("a, button, summary");
  return ["ArrowUp", "ArrowDown", "Home", "End"].includes(key) && target.closest(".pane-body") !== null;
}

/** The keys that move through a list. `to` is given the index, which may be out of range. */
export function listKeys(noun, current, to) {
  return [
    [["ArrowDown", "ArrowRight", "j"], `Next ${noun}`, () => to(current() + 1)],
    [["ArrowUp", "ArrowLeft", "k"], `Previous ${noun}`, () => to(current() - 1)],
    [["Home", "End"], `First or last ${noun}`, (key) => to(key === "Home" ? 0 : Infinity)],
  ];
}

export const clamp = (index, items) => Math.max(0, Math.min(items.length - 1, index));

export function showDialog(title, ...content) {
  const close = h("button.button", { type: "button", onclick: () => dialog.close() }, "Close");
  const events = { onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && dialog.close() };
  const dialog = h("dialog", { "aria-label": title, ...events }, h(".dialog", h("header", h("h2", title), close), content));
  document.body.append(dialog);
  dialog.showModal();
}

export function showKeys(table) {
  const row = ([keys, meaning]) => [h("dt", meaning), h("dd", keys.map((key) => h("kbd", SHOWN_AS[key] ?? key)))];
  showDialog("Keys", h("dl.keys", table.map(row)));
}
