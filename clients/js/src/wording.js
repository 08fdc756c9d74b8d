// How tests and the commands that run them are spelled.
"use strict";

/**
 * The titles of some siblings, in order, with a number after each that repeats an earlier one.
 * @param {string[]} titles
 */
function distinct(titles) {
  const taken = new Set(titles);
  /** @type {Map<string, number>} */
  const last = new Map();
  return titles.map((title) => {
    let number = last.get(title);
    if (number === undefined) return last.set(title, 1), title;
    do number += 1;
    while (taken.has(`${title} (${number})`));
    last.set(title, number);
    return `${title} (${number})`;
  });
}

/**
 * Each test in a tree of groups, with its titles from the outermost group down. No two have the same.
 * @template Node
 * @param {Node} group
 * @param {(node: Node) => Node[] | undefined} childrenOf undefined for a test
 * @param {(node: Node) => string} titleOf
 * @param {string[]} [above]
 * @returns {[Node, string[]][]}
 */
function titledTests(group, childrenOf, titleOf, above = []) {
  const children = childrenOf(group) ?? [];
  const [groups, tests] = [children.filter(childrenOf), children.filter((child) => !childrenOf(child))];
  const titled = (/** @type {Node[]} */ nodes) =>
    distinct(nodes.map(titleOf)).map((title, at) => /** @type {[Node, string[]]} */ ([nodes[at], [...above, title]]));
  return [...titled(tests), ...titled(groups).flatMap(([node, titles]) => titledTests(node, childrenOf, titleOf, titles))];
}

/**
 * A regular expression for just these titles.
 * @param {string[]} titles
 * @param {string} [between] an expression for what the runner joins them with
 */
function patternFor(titles, between = " ") {
  const escaped = titles.map((title) => title.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\n/g, "\\n"));
  return `^${escaped.join(between)}$`;
}

/** @param {string[]} words */
function shellLine(words) {
  return words.map((word) => (/^[\w./=:@,+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");
}

/**
 * Those of a command's arguments that are one of these flags, with their values.
 * @param {string[]} words
 * @param {string[]} flags
 */
function flagsAmong(words, flags) {
  return words.filter((word, at) => flags.includes(word.split("=")[0]) || flags.includes(words[at - 1]));
}

module.exports = { distinct, flagsAmong, patternFor, shellLine, titledTests };
