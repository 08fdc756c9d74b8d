// Changed files, each with its patch in git's unified format.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { inline } from "./text.js";
import { withSigns } from "./whitespace.js";
import { badge, disclosure } from "./widgets.js";

const OPEN_FILES = 10;
const FILES_AT_ONCE = 100;
const LINES_AT_ONCE = 300;
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const TRAILING_SPACE = /((?<!\s)\s+$)/g;
const KINDS = { "+": "added", "-": "removed", " ": "same" };
const TONES = { added: "good", deleted: "bad" };
const BLANKS_IN_A_PATH = /([\t\r\n])/g;
const MODE = /^(new file|deleted file|new) mode (\d+)$/;
const MODES = {
  "new 100755": "The file became executable",
  "new 100644": "The file is no longer executable",
  "new file 100755": "The file is executable",
  "new file 120000": "A symbolic link to:",
  "deleted file 120000": "It was a symbolic link to:",
};
// A report from an older release does not say which.
const ANY_REASON = "is binary, over 1 MiB, or was not kept";

/** `files` is a list of `{path, what, added, removed, patch}`. One may also have an `old_path` and a `why_not_shown`. */
export function patchView(files) {
  return h(".patch", inPortions(files, FILES_AT_ONCE, "more file", (file, index) => fileView(file, index < OPEN_FILES)));
}

function fileView({ path, old_path: oldPath, what, added, removed, patch, why_not_shown: why }, open) {
  const counts = h("span.counts", added > 0 && h("span.good", `+${number(added)}`), removed > 0 && h("span.bad", `−${number(removed)}`));
  const name = h("code.path", oldPath && [withSigns(oldPath, BLANKS_IN_A_PATH), " → "], withSigns(path, BLANKS_IN_A_PATH));
  const summary = [name, what !== "changed" && badge(what, TONES[what]), counts];
  return disclosure(".patch-file", summary, () => inPortions(linesOf(patch, why || ANY_REASON), LINES_AT_ONCE, "more line", lineView), open);
}

/** The lines of the hunks with their numbers, and in words what git's header says. */
function linesOf(patch, whyNotShown) {
  const lines = [];
  const remark = (text) => lines.push({ kind: "remark", text });
  let [old, fresh, inHunk, isLink] = [0, 0, false, false];
  for (const line of patch.split("\n")) {
    const [hunk, kind, mode] = [HUNK.exec(line), KINDS[line[0]], MODE.exec(line)];
    if (hunk) {
      [old, fresh, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      if (!isLink) lines.push({ kind: "hunk", text: line });
    } else if (inHunk && kind) {
      lines.push({ kind, sign: line[0], text: line.slice(1), old: kind !== "added" && old++, fresh: kind !== "removed" && fresh++ });
    } else if (mode) {
      const said = MODES[`${mode[1]} ${mode[2]}`];
      isLink = mode[2] === "120000";
      if (said) remark(said);
    } else if (line.startsWith("diff ")) [inHunk, isLink] = [false, false];
    else if (line.startsWith("\\") && !isLink) remark("No line end after this line");
    else if (line.startsWith("Binary files ")) remark(`Not shown: the file ${whyNotShown}`);
    else if (line === "similarity index 100%") remark("The content is the same");
  }
  return lines.length > 0 ? lines : [{ kind: "remark", text: "The file is empty" }];
}

function lineView({ kind, sign, text, old, fresh }) {
  const margin = [old, fresh].map((at) => h("span.at", at && String(at)));
  const content = kind === "added" || kind === "removed" ? withSigns(text, TRAILING_SPACE) : inline(text);
  return h(".patch-line", { class: `is-${kind}` }, margin, h("span.sign", sign), h("span.text", content));
}

/** The first `count` items, above a button for the next. */
export function inPortions(items, count, noun, render, from = 0) {
  const [end, left] = [from + count, items.length - from - count];
  const onclick = () => button.replaceWith(...inPortions(items, count, noun, render, end));
  const button = left > 0 && h("button.more", { type: "button", onclick }, left > count ? `Show more (${counted(left, noun)})` : `Show ${counted(left, noun)}`);
  return [...items.slice(from, end).map((item, index) => render(item, from + index)), button].filter(Boolean);
}
