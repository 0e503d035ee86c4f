// Using the bodies that the finder saw, and naming marks from their neighbours. Nothing here touches the page.

import { distance, meanOf, middleOfSide } from "../viewer/geometry.js";

/** @typedef {import("./mark_drawing.js").Mark} Mark */
/** @typedef {Partial<Mark> & {corners: number[][]}} Body One past the column's end has no name. */

// As shares of a body's width: how far off its centre a box or a click may be, and still mean that body.
const REACH = 0.5;
// A box that is this many times too wide or too narrow was not meant for the body.
const MAX_MISFIT = 2.2;

/** @param {number[][]} corners */
function widthOf(corners) {
  return distance(middleOfSide(corners, 1), middleOfSide(corners, 3));
}

/**
 * Give the body that a click or a box's centre points at, unless a mark has it already.
 * @param {number[]} point
 * @param {Body[]} bodies
 * @param {Mark[]} marks
 * @returns {Body | undefined}
 */
export function freeBodyAt(point, bodies, marks) {
  const gap = (/** @type {number[]} */ from, /** @type {Body} */ body) =>
    distance(from, meanOf(body.corners)) / widthOf(body.corners);
  const [nearest] = bodies.toSorted((one, other) => gap(point, one) - gap(point, other));
  if (!nearest || gap(point, nearest) > REACH) return undefined;
  return marks.some((mark) => gap(meanOf(mark.corners), nearest) < REACH / 2) ? undefined : nearest;
}

/**
 * Say whether a drawn box is of about a body's size.
 * @param {number[][]} drawn
 * @param {number[][]} body
 */
export function isAboutAsWide(drawn, body) {
  return Math.abs(Math.log(widthOf(drawn) / widthOf(body))) < Math.log(MAX_MISFIT);
}

/**
 * Name a body by counting along the column, head to foot, from the nearest one that is marked.
 * @param {number} place The body's index in the column.
 * @param {Body[]} column
 * @param {Mark[]} marks
 * @param {string[]} levels
 * @returns {{level: string | undefined, isCertain: boolean} | undefined} Nothing if no body of the column is marked.
 */
export function countedName(place, column, marks, levels) {
  const marked = marks
    .map((mark) => ({ mark, index: column.indexOf(freeBodyAt(meanOf(mark.corners), column, [])) }))
    .filter(({ mark, index }) => index >= 0 && levels.includes(mark.level));
  const [nearest] = marked.toSorted((one, other) => Math.abs(one.index - place) - Math.abs(other.index - place));
  if (!nearest) return undefined;
  const level = levels[levels.indexOf(nearest.mark.level) + place - nearest.index];
  return { level, isCertain: nearest.mark.isCertain };
}

/**
 * Give every mark the name one step further down (1) or up (-1). A mark with no such name is dropped.
 * @param {Mark[]} marks
 * @param {number} step
 * @param {string[]} levels The usual levels, head to foot.
 * @param {string[]} allLevels Those and the extra ones.
 * @returns {Mark[]}
 */
export function shiftedNames(marks, step, levels, allLevels) {
  const inUse = allLevels.filter((level) => levels.includes(level) || marks.some((mark) => mark.level === level));
  return marks
    .map((mark) => ({ ...mark, level: inUse[inUse.indexOf(mark.level) + step], isCertain: true }))
    .filter((mark) => mark.level);
}
