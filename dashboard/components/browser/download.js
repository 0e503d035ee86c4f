// Saves a file that came over the signed-in connection.

const KEPT_MS = 60000;
// Streamlit may draw a component again with the same data, and each click saves once.
const savedClicks = new Set();

/** @param {import("./mount.js").Mount} mount */
export default function download({ data }) {
  if (savedClicks.has(data.click)) return;
  savedClicks.add(data.click);
  const bytes = Uint8Array.from(atob(data.content), (character) => character.charCodeAt(0));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = data.name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}
