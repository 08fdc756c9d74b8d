// Every view has a URL. It is all in the fragment, so it works in an exported file too.

const FIELDS = { runs: [], run: ["name", "entry", "tab"], compare: ["a", "b", "pair"], report: ["pair"] };

export function href(view, ...parts) {
  const query = parts.at(-1)?.constructor === Object ? parts.pop() : {};
  const path = [view, ...parts.filter((part) => part || part === 0)].map(encodeURIComponent).join("/");
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path}${search && `?${search}`}`;
}

/** The view is null for an address that means nothing. */
export function currentRoute() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  try {
    const [view, ...parts] = (path || "runs").split("/").map(decodeURIComponent);
    const fields = Object.fromEntries(FIELDS[view].map((field, index) => [field, parts[index]]));
    return { view, ...fields, query: Object.fromEntries(new URLSearchParams(search)) };
  } catch {
    return { view: null };
  }
}

export function go(address) {
  location.hash = address;
}

/** Moving within a view leaves no history, so that Back leaves the view. */
export function move(address) {
  history.replaceState(null, "", address);
  dispatchEvent(new Event("hashchange"));
}
