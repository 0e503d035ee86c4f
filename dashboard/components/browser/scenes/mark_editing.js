// Drawing the marks of a clip's frame or of a film, and correcting them where they are.

import { distance, isOutline, meanOf, moved } from "../viewer/geometry.js";
import { add, addLabel } from "../viewer/svg.js";

/** @typedef {{level: string, corners: number[][], isCertain: boolean, isLost?: boolean}} ShownMark */

export const TOOL_COLOUR = "#00dcff";
// In screen pixels: how near a press must be to take a corner.
const GRIP_PX = 9;
const HINTS = {
  correct: "Drag a corner, and the numbers follow. Click a body to select it, and then drag it or remove it.",
  ruler: "Drag along something of known size at the spine's depth, and type its true length.",
};

/**
 * `marksOn` gives a frame's marks as they are saved, and `frame` the frame that is shown.
 * @param {import("../viewer/viewer.js").Viewer} viewer
 * @param {{marksOn: (frame: number) => ShownMark[], frame: () => number}} scene
 */
export function markEditing(viewer, scene) {
  const length = viewer.find(".length input");
  const correct = (correction) => viewer.correct({ frame: scene.frame(), ...correction });
  const hasMarks = () => viewer.isCorrecting && scene.marksOn(scene.frame()).length > 0;
  let dragged = null;

  /** Give a frame's marks, with the corners that are being dragged or saved. */
  function marksOn(frame) {
    const moves = [...viewer.unsaved.map((action) => action.correction), dragged];
    return scene.marksOn(frame).map((mark) => {
      const move = moves.findLast((one) => one?.corners && one.frame === frame && one.level === mark.level);
      return move ? { ...mark, corners: move.corners, isLost: false } : mark;
    });
  }

  function drawOutlines(layer, frame) {
    const inFocus = viewer.finding?.levels ?? [];
    for (const { level, corners, isLost } of marksOn(frame)) {
      if (isLost && !viewer.isCorrecting) continue;
      const colour = viewer.data.colours[level];
      add(layer, "polygon", {
        points: corners.join(" "),
        "data-level": level,
        stroke: colour,
        fill: colour,
        "fill-opacity": level === viewer.selected ? 0.2 : 0,
        "stroke-dasharray": isLost ? "4 4" : "",
        style: `stroke-width: ${inFocus.includes(level) ? 2.2 : 1.1}`,
      });
    }
  }

  function drawNamesAndHandles(layer, unit) {
    for (const { level, corners, isCertain, isLost } of marksOn(scene.frame())) {
      if (isLost && !viewer.isCorrecting) continue;
      const colour = viewer.data.colours[level];
      const at = [Math.min(...corners.map(([x]) => x)) - 8 * unit, meanOf(corners)[1]];
      addLabel(layer, isCertain ? level : `${level}?`, at, { colour, unit, anchor: "end" });
      for (const [cx, cy] of viewer.isCorrecting ? corners : []) {
        add(layer, "circle", { cx, cy, r: 3 * unit, fill: colour, "data-corner": level, cursor: "crosshair" });
      }
    }
    if (viewer.tool === "ruler") add(layer, "polyline", { points: viewer.points.join(" "), stroke: TOOL_COLOUR });
    viewer.find(".length").hidden = viewer.tool !== "ruler" || viewer.points.length < 2;
  }

  function moveGesture(level, cornersFor) {
    const frame = scene.frame();
    return {
      move(point) {
        dragged = { frame, level, corners: cornersFor(point) };
      },
      end() {
        const move = dragged;
        dragged = null;
        if (isOutline(move.corners, 1)) viewer.correct(move);
      },
    };
  }

  /** @returns {import("../viewer/pane.js").Gesture} */
  function gestureAt(from, target, unit) {
    if (!viewer.isCorrecting) return {};
    if (viewer.tool === "ruler") {
      return { move: (point) => Object.assign(viewer, { points: [from, point] }), end: () => length.focus() };
    }
    const marks = viewer.kept.showsMarks ? marksOn(scene.frame()) : [];
    const [nearest] = marks
      .flatMap((mark) => mark.corners.map((place, corner) => ({ mark, corner, gap: distance(place, from) })))
      .toSorted((one, other) => one.gap - other.gap);
    if (nearest?.gap < GRIP_PX * unit) {
      return moveGesture(nearest.mark.level, (point) => nearest.mark.corners.with(nearest.corner, point));
    }
    const body = marks.find((mark) => mark.level === target.dataset.level);
    if (!body || body.level !== viewer.selected)
      return { click: () => Object.assign(viewer, { selected: body?.level }) };
    return moveGesture(body.level, ([x, y]) => moved(body.corners, { right: x - from[0], down: y - from[1] }));
  }

  length.onchange = () => {
    const lengthMm = length.valueAsNumber;
    length.value = "";
    viewer.root.focus();
    if (lengthMm > 0 && viewer.points.length === 2) {
      correct({ pixel_mm: lengthMm / distance(viewer.points[0], viewer.points[1]), scale: "ruler" });
    }
  };
  return {
    drawOutlines,
    drawNamesAndHandles,
    gestureAt,
    hint: () => (viewer.isCorrecting ? HINTS[viewer.tool ?? "correct"] : ""),
    confirmation: () =>
      scene.marksOn(scene.frame()).every((mark) => mark.isCertain) ? null : { frame: scene.frame(), shift: 0 },
    commands: [
      ...namingCommands(hasMarks, (shift) => correct({ shift })),
      removalCommand(viewer, (level) => correct({ remove: level })),
      {
        label: "Add or rename bodies",
        key: "A",
        place: "tools",
        when: () => viewer.isCorrecting,
        run: () => viewer.send({ mark: { frame: scene.frame() } }),
      },
      viewer.toolCommand("ruler", "Ruler", "L"),
    ],
  };
}

/**
 * Make the commands that shift all the names. Up makes L3 into L2.
 * @param {() => boolean} when
 * @param {(step: number) => void} shift
 */
export function namingCommands(when, shift) {
  return [
    { label: "Names up", key: "PageUp", place: "tools", when, run: () => shift(-1) },
    { label: "Names down", key: "PageDown", place: "tools", when, run: () => shift(1) },
  ];
}

/**
 * Make the command that removes the selected body.
 * @param {import("../viewer/viewer.js").Viewer} viewer
 * @param {(level: string) => void} remove
 */
export function removalCommand(viewer, remove) {
  const when = () => viewer.isCorrecting && Boolean(viewer.selected);
  return { label: "Remove the body", key: "Delete", place: "tools", when, run: () => remove(viewer.selected) };
}
