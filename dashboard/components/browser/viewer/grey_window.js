// The window and the level of every picture in the viewer: presets, dragging and inverting.

import { clamped } from "./geometry.js";

/**
 * `range` holds the values that black and white in the pictures stand for. Each preset is a window within it.
 * @typedef {{range: number[], presets: Record<string, number[]>}} Greys
 */

/** @type {Greys} */
const OF_X_RAYS = {
  range: [0, 255],
  presets: { "Usual window": [0, 255], "More contrast": [50, 205], Brighter: [0, 170], Darker: [85, 255] },
};
const OWN = "Your window";
// A drag of so many screen pixels moves the level, or widens the window, by the whole range.
const FULL_DRAG_PX = 600;
const MIN_WIDTH_SHARE = 0.02;

/**
 * Give the line that maps a picture's greys, from 0 to 1, onto the screen's.
 * @param {number[]} range
 * @param {number[]} window
 * @param {boolean} isInverted
 */
export function greyLine(range, [low, high], isInverted) {
  const slope = (range[1] - range[0]) / (high - low);
  const intercept = (range[0] - low) / (high - low);
  return isInverted ? { slope: -slope, intercept: 1 - intercept } : { slope, intercept };
}

/** @param {import("./viewer.js").Viewer} viewer */
export function addGreyWindow(viewer) {
  const { kept, find } = viewer;
  const { range, presets } = viewer.scene.greys ?? OF_X_RAYS;
  const names = Object.keys(presets);
  const choice = find(".preset");
  const presentName = () => names.find((name) => String(presets[name]) === String(kept.grey)) ?? OWN;
  const choose = (name) => Object.assign(kept, { grey: presets[name] });

  kept.grey ??= presets[names[0]];
  choice.replaceChildren(...names.map((name) => new Option(name)), Object.assign(new Option(OWN), { hidden: true }));
  choice.onchange = () => {
    choose(choice.value);
    viewer.draw();
  };
  return {
    commands: [
      { label: "Next window", key: "W", run: () => choose(names[(names.indexOf(presentName()) + 1) % names.length]) },
      {
        label: "Invert",
        key: "I",
        place: "view",
        isOn: () => kept.isInverted,
        run: () => Object.assign(kept, { isInverted: !kept.isInverted }),
      },
    ],

    /** Dragging to the right widens the window, and dragging down darkens the picture. */
    drag(rightPx, downPx) {
      const span = range[1] - range[0];
      const [low, high] = kept.grey;
      const width = clamped(high - low + (span * rightPx) / FULL_DRAG_PX, MIN_WIDTH_SHARE * span, 2 * span);
      const level = clamped((low + high) / 2 + (span * downPx) / FULL_DRAG_PX, range[0], range[1]);
      kept.grey = [level - width / 2, level + width / 2];
    },

    draw() {
      const { slope, intercept } = greyLine(range, kept.grey, kept.isInverted);
      choice.value = presentName();
      // A filter slows a clip down, so there is none where it would change nothing.
      viewer.root.classList.toggle("is-windowed", slope !== 1 || intercept !== 0);
      for (const channel of find("feComponentTransfer").children) {
        channel.setAttribute("slope", slope);
        channel.setAttribute("intercept", intercept);
      }
    },
  };
}
