// A step is drawn anew as its answer arrives. What the reader had opened in it is opened again.

const NAMED_BY = 80; // Characters. The end of a text may have grown.

/** `redraw` may replace the pane's content. It is carried over only to the same tab of the same step. */
export async function keepingOpen(pane, redraw) {
  const body = pane.querySelector(".pane-body");
  const [old, top, focused] = [body.firstElementChild, body.scrollTop, document.activeElement];
  await redraw();
  const fresh = body.firstElementChild;
  if (fresh === old || !old?.dataset.shows || old.dataset.shows !== fresh?.dataset.shows) return;
  const rows = (content) => content.querySelectorAll("details").length;
  while (rows(fresh) < rows(old) && fresh.querySelector(".earlier")) fresh.querySelector(".earlier").click();
  for (const [was, is] of twins(old, fresh, "details > summary")) {
    is.parentElement.open = was.parentElement.open;
    is.parentElement.dispatchEvent(new Event("toggle")); // Its content is needed now, and the browser's event comes later.
  }
  for (const [was, is] of twins(old, fresh, ".folded > :first-child")) {
    if (!was.matches(".cut") && is.matches(".cut")) is.nextElementSibling.click();
  }
  if (fresh.contains(focused)) focused.focus({ preventScroll: true }); // A form that is in use was moved, not redrawn.
  body.scrollTop = top;
}

/** Pairs the elements that begin with the same text, in their order. */
function twins(old, fresh, selector) {
  const name = (element) => element.textContent.slice(0, NAMED_BY);
  const waiting = Map.groupBy(old.querySelectorAll(selector), name);
  return [...fresh.querySelectorAll(selector)].map((element) => [waiting.get(name(element))?.shift(), element]).filter(([was]) => was);
}
