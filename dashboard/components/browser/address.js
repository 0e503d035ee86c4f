// Writes a choice into the page's address, without a new entry in the browser's history.

/** @param {import("./mount.js").Mount} mount */
export default function address({ data }) {
  const url = new URL(location.href);
  url.searchParams.delete(data.name);
  for (const value of data.values) url.searchParams.append(data.name, value);
  history.replaceState(history.state, "", url);
}
