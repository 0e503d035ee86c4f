// A study's pictures. They come apart from the viewer and in parts, so that a clip can play before all have come,
// and so that no other click sends them again.

const ARRIVED = "spinetrace-reel";
const ASK_AGAIN_MS = 5000;

/** @type {{name: string, pictures: string[]}} */
let reel = { name: "", pictures: [] };

/**
 * Draw a viewer again as its pictures come, and ask for any that do not. Give the function that finds one.
 * @param {import("./viewer/viewer.js").Viewer} viewer
 * @returns {(index: number) => string | undefined}
 */
export function followReel(viewer) {
  const pictureAt = (index) => (reel.name === viewer.data.reel.name ? reel.pictures[index] : undefined);
  const firstMissing = () => [...Array(viewer.data.reel.count).keys()].find((index) => !pictureAt(index));
  let missingBefore = -1;

  function noteArrival() {
    viewer.root.toggleAttribute("data-ready", firstMissing() === undefined);
  }

  const asking = setInterval(() => {
    const missing = firstMissing();
    if (missing !== undefined && missing === missingBefore) viewer.mount.setTriggerValue("missing", { from: missing });
    missingBefore = missing;
  }, ASK_AGAIN_MS);
  viewer.signal.addEventListener("abort", () => clearInterval(asking));
  for (const listener of [noteArrival, () => viewer.drawScene()]) {
    addEventListener(ARRIVED, listener, { signal: viewer.signal });
  }
  noteArrival();
  return pictureAt;
}

/** @param {import("./mount.js").Mount} mount */
export default function receivePart({ data }) {
  if (reel.name !== data.name) reel = { name: data.name, pictures: [] };
  data.pictures.forEach((picture, number) => {
    reel.pictures[data.start + number] = picture;
  });
  dispatchEvent(new Event(ARRIVED));
}
