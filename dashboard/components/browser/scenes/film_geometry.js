// Laying one film over another, and framing a film's marks. Nothing here touches the page.

import { boxRound } from "../viewer/geometry.js";

/**
 * How a film shows the vertebrae that were followed. A pose is x, y and a clockwise angle in degrees.
 * @typedef {{reference: number, scale: number, is_mirrored: boolean, poses: Record<string, number[]>}} Alignment
 */

// As shares of the column's length: the room round it, which at the right also holds the figures.
const MARGIN = 0.08;
const ROOM_FOR_FIGURES = 0.3;

/**
 * Give the matrix (a to f, as in SVG) that lays one film on another, so that a vertebra of both coincides.
 * @param {Alignment} moving
 * @param {Alignment} still
 * @param {string} level
 */
export function holding(moving, still, level) {
  const [fromX, fromY, fromDeg] = moving.poses[level];
  const [toX, toY, toDeg] = still.poses[level];
  const hand = moving.is_mirrored === still.is_mirrored ? 1 : -1;
  const radians = ((toDeg - hand * fromDeg) * Math.PI) / 180;
  const cos = (still.scale / moving.scale) * Math.cos(radians);
  const sin = (still.scale / moving.scale) * Math.sin(radians);
  const [a, b, c, d] = [hand * cos, hand * sin, -sin, cos];
  return [a, b, c, d, toX - a * fromX - c * fromY, toY - b * fromX - d * fromY];
}

/**
 * List the films that are registered with one, itself first.
 * @param {{alignment: Alignment | null}[]} films
 * @param {number} frame
 */
export function framesWith(films, frame) {
  const { alignment } = films[frame];
  const others = [...films.keys()].filter(
    (other) => other !== frame && alignment && films[other].alignment?.reference === alignment.reference,
  );
  return [frame, ...others];
}

/**
 * Give the view box round some points, or with none the whole picture's.
 * @param {number[][]} points
 * @param {number[]} size
 */
export function framed(points, size) {
  if (!points.length) return [0, 0, ...size];
  const [left, top, width, height] = boxRound(points);
  const length = Math.max(width, height);
  const margin = MARGIN * length;
  return [left - margin, top - margin, width + 2 * margin + ROOM_FOR_FIGURES * length, height + 2 * margin];
}
