// Choosing the run to compare with.

import { go, href } from "../base/address.js";
import { fill, h } from "../base/dom.js";
import { moment } from "../base/format.js";
import { showDialog } from "../base/keys.js";
import { oneLine } from "../base/text.js";
import { badge, errorState } from "../base/widgets.js";
import { arranged, catalog, matches, watchCatalog } from "./catalog.js";

const OFFERED = 50;

export function pickOther(run) {
  const life = new AbortController();
  const onkeydown = (event) => event.key === "Enter" && choices.querySelector("button")?.click();
  const name = h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", autofocus: true, oninput: () => draw(), onkeydown });
  const choices = h(".choices");
  const relation = (other) => (other.id === run.forked_from?.id ? "parent" : other.forked_from?.id === run.id ? "fork" : "");

  function choice(other) {
    function onclick() {
      name.closest("dialog").close();
      go(relation(other) === "parent" ? href("compare", other.name, run.name) : href("compare", run.name, other.name));
    }
    const label = [h("span.clip", oneLine(other.name)), relation(other) && badge(relation(other), "accent")];
    return h("button.choice", { type: "button", onclick }, label, h("small", moment(other.started)));
  }

  function draw(error) {
    const found = [...catalog.runs.values()].filter((other) => other.name !== run.name && matches(other, { name: name.value }));
    const others = arranged(found).map((row) => row.run).sort((a, b) => !relation(a) - !relation(b));
    fill(choices, error ? errorState(error) : others.length ? others.slice(0, OFFERED).map(choice) : h("p.faint", "No other run matches."));
  }

  showDialog("Compare with", name, choices);
  name.closest("dialog").addEventListener("close", () => life.abort());
  watchCatalog(life.signal, (error) => {
    if (error || !catalog.unlisted) life.abort();
    draw(error);
  });
}
