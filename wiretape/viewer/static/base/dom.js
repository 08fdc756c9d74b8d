// Building elements. A string always becomes a text node, which is what keeps recorded markup inert.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.row.selected", {href}, "text")`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  return furnish(element, rest);
}

export function svg(tag, ...rest) {
  return furnish(document.createElementNS(SVG, tag), rest);
}

export function fill(element, ...children) {
  element.replaceChildren();
  return furnish(element, [{}, children]);
}

function furnish(element, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const child of rest.flat(Infinity)) if (child) element.append(child);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value);
  }
  return element;
}
