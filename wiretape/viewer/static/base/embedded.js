// The answers that an exported file carries in place of a server. packing.py writes them.

const element = document.getElementById("data");

export const embedded = element && JSON.parse(element.textContent);

export function embeddedAnswer(route, parameters) {
  const packed = embedded.answers[JSON.stringify([route, ...Object.values(parameters).map(String)])];
  if (!packed) throw new Error("That is not in this file.");
  const [answer, bulky] = structuredClone(packed);
  for (const [path, index] of bulky) {
    path.slice(0, -1).reduce((value, key) => value[key], answer)[path.at(-1)] = JSON.parse(textAt(index));
  }
  return answer;
}

/** A text is the start and the end of an earlier one, with something new between them. */
function textAt(index) {
  const chain = [];
  for (let at = index; at !== null; at = embedded.texts[at][0]) chain.push(embedded.texts[at]);
  return chain.reduceRight((base, [, start, end, middle]) => base.slice(0, start) + middle + base.slice(base.length - end), "");
}
