// How a vertebra's mark looks, and the handles by which it is changed.

import { bearing, meanOf, middleOfSide } from "../viewer/geometry.js";
import { add, addLabel } from "../viewer/svg.js";

/**
 * @typedef {object} Mark
 * @property {number} frame
 * @property {string} level
 * @property {number[][]} corners Clockwise from the top left.
 * @property {boolean[]} placed Which of them lie on the bone's own.
 * @property {boolean} isOutline Whether it gives its level's outline on every frame.
 * @property {boolean} isCertain Whether its name is.
 * @property {number | null} confidence The finder's, until a reader moves the mark.
 * @property {number[][]} [drawn] The box as it was dragged, if it then snapped to a body.
 */
/** @typedef {{mark: Mark, action: string, corner?: number}} Grip What a drag on an element does. */

const KNOB_DISTANCE_PX = 30;
/** @type {WeakMap<EventTarget, Grip>} */
export const grips = new WeakMap();

/**
 * Draw a mark. One that `isTracked` is dashed, and a click takes it up as the reader's own.
 * @param {Element} layer
 * @param {Mark} mark
 * @param {{colour: string, unit: number, isSelected?: boolean, isTracked?: boolean}} look
 */
export function drawMark(layer, mark, { colour, unit, isSelected = false, isTracked = false }) {
  const { level, corners } = mark;
  const action = isTracked ? "tracked" : "move";
  const group = add(layer, "g", { stroke: colour, fill: colour, "data-level": level, class: action });
  const outline = add(group, "polygon", {
    points: corners.join(" "),
    "fill-opacity": isSelected ? 0.12 : 0,
    "stroke-dasharray": isTracked ? "4 4" : "",
    cursor: "move",
  });
  grips.set(outline, { mark, action });
  const left = Math.min(...corners.map(([x]) => x));
  addLabel(group, mark.isCertain ? level : `${level}?`, [left - 8 * unit, meanOf(corners)[1]], {
    colour,
    unit,
    anchor: "end",
  });
  if (isSelected) drawHandles(group, mark, unit);
}

/**
 * @param {Element} group
 * @param {Mark} mark
 * @param {number} unit
 */
function drawHandles(group, mark, unit) {
  const [x1, y1] = middleOfSide(mark.corners, 1);
  const direction = bearing(middleOfSide(mark.corners, 3), [x1, y1]);
  const x2 = x1 + KNOB_DISTANCE_PX * unit * Math.cos(direction);
  const y2 = y1 + KNOB_DISTANCE_PX * unit * Math.sin(direction);
  add(group, "line", { x1, y1, x2, y2 });
  const knob = add(group, "circle", { class: "knob", cx: x2, cy: y2, r: 7 * unit, cursor: "grab" });
  grips.set(knob, { mark, action: "turn" });
  mark.corners.forEach(([cx, cy], corner) => {
    const look = { r: 4.5 * unit, "fill-opacity": mark.placed[corner] ? 0.9 : 0, cursor: "pointer" };
    grips.set(add(group, "circle", { cx, cy, ...look }), { mark, action: "corner", corner });
  });
}
