import assert from "node:assert/strict";
import { test } from "node:test";

import * as geometry from "../../dashboard/components/browser/viewer/geometry.js";

const BOX = geometry.rectangleBetween([50, 40], [10, 20]);

function assertNear(actual, expected) {
  const [ours, theirs] = [actual, expected].map((points) => [points].flat(2));
  assert.equal(ours.length, theirs.length);
  assert.ok(
    ours.every((value, index) => Math.abs(value - theirs[index]) < 1e-9),
    `${ours} is not ${theirs}`,
  );
}

test("a rectangle runs clockwise from its top left, whichever way it was dragged", () => {
  assert.deepEqual(BOX.flat(), [10, 20, 50, 20, 50, 40, 10, 40]);
  assert.deepEqual(geometry.rectangleBetween([10, 40], [50, 20]), BOX);
  assert.deepEqual(geometry.middleOfSide(BOX, 1), [50, 30]);
});

test("a quarter turn is clockwise on the screen and about the centre", () => {
  const turned = geometry.moved(BOX, { right: 1, radians: Math.PI / 2 });
  assertNear(turned[0], [41, 10]);
  assertNear(geometry.meanOf(turned), [31, 30]);
  assertNear(geometry.moved(turned, { right: -1, radians: -Math.PI / 2 }), BOX);
});

test("a crossed, mirrored, hollow or tiny outline is refused at any angle", () => {
  const crossed = [BOX[0], BOX[2], BOX[1], BOX[3]];
  for (let radians = 0; radians < 7; radians += 0.5) {
    const isOutline = (corners, minSide = 12) => geometry.isOutline(geometry.moved(corners, { radians }), minSide);
    assert.ok(isOutline(BOX));
    assert.ok(!isOutline(crossed));
    assert.ok(!isOutline(BOX.toReversed()));
    assert.ok(!isOutline(BOX.with(2, [20, 24]), 1));
    assert.ok(!isOutline(BOX, 21));
  }
});

test("zooming keeps the point under the pointer, can be taken back, and has its limits", () => {
  const home = [0, 0, 400, 200];
  const closer = geometry.zoomed(home, home, [100, 150], -1);
  assertNear([(100 - closer[0]) / closer[2], (150 - closer[1]) / closer[3]], [0.25, 0.75]);
  assert.ok(closer[2] < 400);
  assertNear(geometry.zoomed(closer, home, [100, 150], 1), home);
  assertNear(
    [-99, 99].map((notches) => geometry.zoomed(home, home, [0, 0], notches)[2]),
    [16, 2400],
  );
});

test("an axis gets a few round values at any scale", () => {
  assert.deepEqual(geometry.ticksBetween(0, 5.9), [0, 1, 2, 3, 4, 5]);
  assert.deepEqual(geometry.ticksBetween(-0.25, 0.31), [-0.2, -0.1, 0, 0.1, 0.2, 0.3]);
  assert.deepEqual(geometry.ticksBetween(0, 2999), [0, 500, 1000, 1500, 2000, 2500]);
});

test("the nearest of several values is found in any order", () => {
  assert.equal(geometry.nearestIndex([9, -3, 4, 0], 3), 2);
  assert.deepEqual(
    [-1, 3, 9].map((value) => geometry.clamped(value, 0, 5)),
    [0, 3, 5],
  );
});
