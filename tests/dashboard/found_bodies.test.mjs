import assert from "node:assert/strict";
import { test } from "node:test";

import * as found from "../../dashboard/components/browser/scenes/found_bodies.js";
import { rectangleBetween } from "../../dashboard/components/browser/viewer/geometry.js";

const USUAL = ["T12", "L1", "L2", "L3", "L4", "L5", "S1"];
const ALL = ["T12", "T13", "L1", "L2", "L3", "L4", "L5", "L6", "S1"];
const COLUMN = [0, 1, 2, 3].map((place) => ({ corners: rectangleBetween([0, 40 * place], [40, 40 * place + 30]) }));
const markOn = (place, level) => ({ ...COLUMN[place], level, isCertain: false });

test("a point means the nearest body, unless that is far off or marked already", () => {
  assert.equal(found.freeBodyAt([25, 60], COLUMN, []), COLUMN[1]);
  assert.equal(found.freeBodyAt([70, 60], COLUMN, []), undefined);
  assert.equal(found.freeBodyAt([25, 60], COLUMN, [markOn(1, "L2")]), undefined);
  assert.equal(found.freeBodyAt([25, 60], [], []), undefined);
});

test("a box round the whole picture is meant for no body", () => {
  assert.ok(found.isAboutAsWide(rectangleBetween([-5, 0], [50, 30]), COLUMN[0].corners));
  assert.ok(!found.isAboutAsWide(rectangleBetween([-80, 0], [120, 30]), COLUMN[0].corners));
});

test("a body is named by counting from the nearest mark, and is as certain as that", () => {
  assert.deepEqual(found.countedName(3, COLUMN, [markOn(1, "L4")], USUAL), { level: "S1", isCertain: false });
  assert.equal(found.countedName(3, COLUMN, [markOn(2, "S1")], USUAL).level, undefined);
  assert.equal(found.countedName(3, COLUMN, [], USUAL), undefined);
});

test("shifting renames every mark, confirms the names, and drops what would lie past the sacrum", () => {
  const marks = [markOn(0, "L4"), markOn(1, "L5"), markOn(2, "S1")];
  const names = (step) => found.shiftedNames(marks, step, USUAL, ALL).map(({ level }) => level);
  assert.deepEqual(names(-1), ["L3", "L4", "L5"]);
  assert.deepEqual(names(1), ["L5", "S1"]);
  assert.ok(found.shiftedNames(marks, 1, USUAL, ALL).every((mark) => mark.isCertain));
});
