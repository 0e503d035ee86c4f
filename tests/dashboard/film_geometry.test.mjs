import assert from "node:assert/strict";
import { test } from "node:test";

import { framesWith, holding } from "../../dashboard/components/browser/scenes/film_geometry.js";

const still = { reference: 0, scale: 1, is_mirrored: false, poses: { L4: [100, 200, 90] } };

function through([a, b, c, d, e, f], [x, y]) {
  return [a * x + c * y + e, b * x + d * y + f].map((value) => Math.round(value));
}

test("a point of the held vertebra lands on itself from a larger, turned or mirrored film", () => {
  // The point lies 10 px along the vertebra's own width, which on the still film points down.
  const larger = { reference: 0, scale: 2, is_mirrored: false, poses: { L4: [50, 60, 0] } };
  assert.deepEqual(through(holding(larger, still, "L4"), [70, 60]), [100, 210]);
  const mirrored = { reference: 0, scale: 1, is_mirrored: true, poses: { L4: [50, 60, -90] } };
  assert.deepEqual(through(holding(mirrored, still, "L4"), [50, 70]), [100, 210]);
});

test("only the films of one set blink with each other", () => {
  const films = [still, null, { ...still, reference: 2 }, still].map((alignment) => ({ alignment }));
  assert.deepEqual([framesWith(films, 3), framesWith(films, 1)], [[3, 0], [1]]);
});
