import assert from "node:assert/strict";
import { test } from "node:test";

import { densityText } from "../../dashboard/components/browser/scenes/density.js";
import { greyLine } from "../../dashboard/components/browser/viewer/grey_window.js";

const RANGE_HU = [-500, 1300];

test("a window's ends become black and white, or inverted the other way round", () => {
  const shown = (hu, isInverted) => {
    const { slope, intercept } = greyLine(RANGE_HU, [-50, 400], isInverted);
    return (slope * (hu + 500)) / 1800 + intercept;
  };
  assert.deepEqual([shown(-50, false), shown(400, false), shown(-50, true), shown(400, true)], [0, 1, 1, 0]);
});

test("a density beyond the picture's range is only a bound", () => {
  assert.deepEqual(
    [0, 70, 127, 255].map((grey) => densityText(grey, RANGE_HU)),
    ["-500 HU or less", "About 0 HU", "About 400 HU", "1300 HU or more"],
  );
});
