// The curves beside a clip, with a cursor that follows it.

import { nearestIndex, ticksBetween } from "../viewer/geometry.js";
import { add, setAttributes } from "../viewer/svg.js";

/** @typedef {{name: string, colour: string, dashes: number[], values: (number | null)[]}} Curve */

const MARGIN = { left: 30, right: 102, top: 24, bottom: 22 };
const LEGEND_ROW_PX = 16;
const FADED = 0.3;

/**
 * Draw one chart. Give a function that moves its cursor, and one that says which frame a pointer is over.
 * @param {Element} svg
 * @param {{title: string, curves: Curve[]}} chart
 * @param {{title: string, values: number[]}} axis The time of each frame, or else its number.
 * @param {string[]} inFocus The levels whose curves stand out, if any do.
 */
export function drawChart(svg, { title, curves }, axis, inFocus) {
  const { width, height } = svg.getBoundingClientRect();
  const known = curves.flatMap((curve) => curve.values).filter((value) => value !== null);
  const low = Math.min(-1, ...known);
  const high = Math.max(1, ...known);
  const [start, end] = [axis.values[0], axis.values.at(-1)];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const xOf = (time) => MARGIN.left + ((time - start) / (end - start || 1)) * (right - MARGIN.left);
  const yOf = (value) => MARGIN.top + ((high - value) / (high - low)) * (bottom - MARGIN.top);
  const places = axis.values.map(xOf);

  add(svg, "text", { x: 4, y: 15, "font-weight": 600 }, title);
  for (const value of ticksBetween(low, high)) {
    const ends = { x1: MARGIN.left, x2: right, y1: yOf(value), y2: yOf(value) };
    add(svg, "line", { ...ends, stroke: "currentColor", opacity: value ? 0.08 : 0.3 });
    add(svg, "text", { x: MARGIN.left - 5, y: yOf(value) + 4, "text-anchor": "end" }, value);
  }
  for (const time of ticksBetween(start, end)) {
    const ends = { x1: xOf(time), x2: xOf(time), y1: MARGIN.top, y2: bottom + 3 };
    add(svg, "line", { ...ends, stroke: "currentColor", opacity: 0.08 });
    add(svg, "text", { x: xOf(time), y: bottom + 15, "text-anchor": "middle" }, time);
  }
  add(svg, "text", { x: right + 16, y: bottom + 15 }, axis.title);
  const rowPx = Math.min(LEGEND_ROW_PX, (bottom - MARGIN.top) / curves.length);
  const readings = curves.map(({ name, values, colour, dashes }, row) => {
    const steps = values.map((value, index) => {
      const startsAnew = typeof values[index - 1] !== "number";
      return value === null ? "" : `${startsAnew ? "M" : "L"}${places[index]} ${yOf(value)}`;
    });
    const standsOut = !inFocus.length || name.split("-").every((level) => inFocus.includes(level));
    const pen = { stroke: colour, "stroke-dasharray": dashes.join(" "), fill: "none", opacity: standsOut ? 1 : FADED };
    const top = MARGIN.top + 8 + rowPx * row;
    add(svg, "path", { d: steps.join(""), ...pen });
    add(svg, "line", { x1: right + 6, x2: right + 26, y1: top - 4, y2: top - 4, ...pen });
    return add(svg, "text", { x: right + 30, y: top, "font-weight": standsOut && inFocus.length ? 600 : 400 });
  });
  const cursor = add(svg, "line", { class: "cursor", y1: MARGIN.top, y2: bottom, stroke: "currentColor" });

  return {
    /** @param {PointerEvent} event */
    indexUnder: (event) => nearestIndex(places, event.clientX - svg.getBoundingClientRect().left),
    /** @param {number} index */
    pointAt(index) {
      setAttributes(cursor, { x1: places[index], x2: places[index] });
      curves.forEach(({ name, values }, row) => {
        readings[row].textContent = `${name} ${values[index]?.toFixed(1) ?? "–"}`;
      });
    },
  };
}
