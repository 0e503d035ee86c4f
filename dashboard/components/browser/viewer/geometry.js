// Points, outlines and view boxes. Nothing here touches the page, so it is tested with Node alone.
// x runs to the right and y down, so a positive angle turns clockwise on the screen.

/** @typedef {number[]} Point x and y. */
/** @typedef {Point[]} Corners Four points, clockwise from the top left. */
/** @typedef {number[]} ViewBox Left, top, width and height. */

const ZOOM_STEP = 1.18;
const MAX_ZOOM_IN = 25;
const MAX_ZOOM_OUT = 6;
// As a share of the shorter side of what is looked at.
const CLOSE_UP_MARGIN = 0.6;
const MAX_TICKS = 6;

/**
 * Give the distance between two points.
 * @param {Point} from
 * @param {Point} to
 */
export function distance(from, to) {
  return Math.hypot(to[0] - from[0], to[1] - from[1]);
}

/**
 * Give the direction from one point to another, in radians.
 * @param {Point} from
 * @param {Point} to
 */
export function bearing(from, to) {
  return Math.atan2(to[1] - from[1], to[0] - from[0]);
}

/**
 * Give the mean of some points.
 * @param {Point[]} points
 * @returns {Point}
 */
export function meanOf(points) {
  return points[0].map((_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
}

/**
 * Give the middle of one side of an outline. The top is side 0, and the right is side 1.
 * @param {Corners} corners
 * @param {number} side
 */
export function middleOfSide(corners, side) {
  return meanOf([corners[side], corners[(side + 1) % 4]]);
}

/**
 * Turn an outline about its centre, and then shift it.
 * @param {Corners} corners
 * @param {{right?: number, down?: number, radians?: number}} movement
 * @returns {Corners}
 */
export function moved(corners, { right = 0, down = 0, radians = 0 }) {
  const [centreX, centreY] = meanOf(corners);
  const cos = Math.cos(radians);
  const sin = Math.sin(radians);
  return corners.map(([x, y]) => [
    centreX + right + cos * (x - centreX) - sin * (y - centreY),
    centreY + down + sin * (x - centreX) + cos * (y - centreY),
  ]);
}

/**
 * Give the upright rectangle that two opposite corners span.
 * @param {Point} one
 * @param {Point} other
 * @returns {Corners}
 */
export function rectangleBetween(one, other) {
  const [left, right] = [Math.min(one[0], other[0]), Math.max(one[0], other[0])];
  const [top, bottom] = [Math.min(one[1], other[1]), Math.max(one[1], other[1])];
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

/**
 * Say whether corners make a convex outline that runs clockwise, and is at least so wide and high.
 * @param {Corners} corners
 * @param {number} minSide
 */
export function isOutline(corners, minSide) {
  const isConvex = corners.every((corner, index) => {
    const toNext = bearing(corner, corners[(index + 1) % 4]);
    const toOpposite = bearing(corner, corners[(index + 2) % 4]);
    return Math.sin(toOpposite - toNext) > 0;
  });
  const spans = [0, 1].map((side) => distance(middleOfSide(corners, side), middleOfSide(corners, side + 2)));
  return isConvex && Math.min(...spans) >= minSide;
}

/**
 * Give the view box after some notches of the wheel, outwards where positive. The point stays under the pointer.
 * @param {ViewBox} view
 * @param {ViewBox} home The view that fits the picture, from which zooming is limited both ways.
 * @param {Point} about
 * @param {number} notches
 * @returns {ViewBox}
 */
export function zoomed([left, top, width, height], home, about, notches) {
  const size = Math.max(width, height);
  const homeSize = Math.max(home[2], home[3]);
  const scale = clamped(size * ZOOM_STEP ** notches, homeSize / MAX_ZOOM_IN, homeSize * MAX_ZOOM_OUT) / size;
  return [about[0] - (about[0] - left) * scale, about[1] - (about[1] - top) * scale, width * scale, height * scale];
}

/**
 * Give the smallest view box that holds some points.
 * @param {Point[]} points
 * @returns {ViewBox}
 */
export function boxRound(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

/**
 * Give the view box that shows some points with their surroundings.
 * @param {Point[]} points
 * @returns {ViewBox}
 */
export function closeUp(points) {
  const [left, top, width, height] = boxRound(points);
  const margin = CLOSE_UP_MARGIN * Math.min(width, height);
  return [left - margin, top - margin, width + 2 * margin, height + 2 * margin];
}

/**
 * Give a few round values between two, for an axis.
 * @param {number} low
 * @param {number} high
 */
export function ticksBetween(low, high) {
  const least = (high - low || 1) / MAX_TICKS;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, count) => (first + count) * step);
  return ticks.map((tick) => Number(tick.toPrecision(6)) + 0);
}

/**
 * Give the index of the value that is nearest to the one wanted.
 * @param {number[]} values
 * @param {number} wanted
 */
export function nearestIndex(values, wanted) {
  const gaps = values.map((value) => Math.abs(value - wanted));
  return gaps.indexOf(Math.min(...gaps));
}

/**
 * Bring a value into a range.
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamped(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
