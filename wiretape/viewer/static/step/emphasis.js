// Models write Markdown. Its headings, bold and code are styled, but every character stays and nothing becomes a link.

import { h } from "../base/dom.js";
import { folded, inline } from "../base/text.js";

const MARKED = /^(```[^\n]*\n[^]*?(?:\n```$|(?![^])))|^(#{1,6} )([^\n]+)|(\*\*)([^*\n]{1,300})\*\*|`[^`\n]{1,300}`/gm;

export const modelProse = (text, lines) => folded(text, lines, ".prose", emphasised);

/** For a line in a list. */
export const withoutMarks = (text) => text.replace(/^#{1,6} |\*\*(?=\S)([^*\n]{1,300})\*\*/gm, "$1");

function emphasised(text) {
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(MARKED)) {
    const [whole, , hashes, title, stars, bold] = match;
    const mark = () => h("span.syntax", hashes ?? stars);
    const styled = hashes || stars ? [mark(), h("strong", inline(title ?? bold)), stars && mark()] : h("code", inline(whole));
    nodes.push(inline(text.slice(done, match.index)), styled);
    done = match.index + whole.length;
  }
  return [nodes, inline(text.slice(done))];
}
