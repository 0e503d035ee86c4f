// A scan's curved coronal and sagittal views and its axial slices, in which bodies and angles are corrected.
// The views are drawn in millimetres, with z negated so that the head is at the top.

import { clamped, meanOf, nearestIndex } from "../viewer/geometry.js";
import { Pane } from "../viewer/pane.js";
import { add, addLabel, pointIn, showPicture } from "../viewer/svg.js";
import { viewerOf } from "../viewer/viewer.js";
import { densityText, greyAt } from "./density.js";
import { namingCommands, removalCommand } from "./mark_editing.js";

const OUTLINE_COLOUR = "#78dc50";
const CURVE_COLOUR = "#00dcff";
const FOCUS_COLOUR = "#ffe14d";
const ANGLE_COLOURS = ["#ffbe3c", "#ff96e6"];
const PRESETS_HU = {
  Bone: [-250, 1000],
  "Cancellous bone": [-50, 400],
  "Soft tissue": [-160, 240],
  Wide: [-500, 1300],
};
const LABEL_OFFSET_MM = 36;
// A curved view starts without its sides, so that a short scan shows larger.
const TRIM_MM = 25;
const MIN_LINE_MM = 8;
// Round a finding's bodies: how much shows above and below them, and to each side.
const CLOSE_UP_MM = { along: 45, across: 70 };
const MAX_OWN_ANGLES = 4;
const THIN = "stroke-width: 1";
const HINTS = {
  correct: "Drag a body's dot to its centre, or click the dot to select the body.",
  add: "Click the middle of the body that was missed. The names are counted again.",
  ends: "Click the dots of the curve's two end vertebrae.",
  draw: "Drag along the upper endplate, and then along the lower one in the same view.",
};

/** @param {import("../viewer/viewer.js").Viewer} viewer */
function scanScene(viewer) {
  const { find, kept } = viewer;
  let parsed = { run: null, scan: null };
  const heights = () => scan().axial.map((slice) => slice.z);
  // The height is kept and not the slice's number, since a correction can change how many slices there are.
  const sliceIndex = () => nearestIndex(heights(), kept.heightMm ?? scan().bodies[scan().bodies.length >> 1].centre[2]);
  const slice = () => scan().axial[sliceIndex()];
  // Each slice is drawn about its own middle, so that the view follows the spine.
  const centred = ([, , width, height]) => [-width / 2, -height / 2, width, height];
  const trimmed = ([left, top, width, height]) => [left + TRIM_MM, top, width - 2 * TRIM_MM, height];
  const sheetOf = (axis) => scan().views[axis] ?? { ...slice(), box: centred(slice().box) };
  const panes = [...viewer.root.querySelectorAll(".screen")].map(
    (svg, axis) =>
      new Pane(viewer, svg, {
        name: () => `view ${axis}`,
        home: () => (axis < 2 ? trimmed(sheetOf(axis).box) : sheetOf(axis).box),
        gestureAt: (point, target) => (axis < 2 ? gestureAt(axis, point, target.dataset.level) : {}),
      }),
  );
  let dragged = null;
  let showsTangents = false;

  function scan() {
    const { run, scanJson } = viewer.data;
    if (parsed.run !== run) parsed = { run, scan: JSON.parse(scanJson) };
    return parsed.scan;
  }

  /** Draw a picture with the names of its sides, and give the layer for its marks. */
  function drawPicture(axis, captions) {
    const { svg } = panes[axis];
    const unit = panes[axis].show();
    const layer = svg.querySelector("g");
    showPicture(svg.querySelector("image"), sheetOf(axis).picture, sheetOf(axis).box);
    layer.replaceChildren();
    const marks = add(layer, "g", { display: kept.showsMarks ? "" : "none" });
    const frame = svg.getBoundingClientRect();
    const places = { start: frame.left + 6, middle: frame.left + frame.width / 2, end: frame.right - 6 };
    Object.entries(places).forEach(([anchor, clientX], number) => {
      const at = pointIn(svg, { clientX, clientY: frame.top + 14 });
      addLabel(layer, captions[number], at, { colour: "#ccc", unit, anchor });
    });
    return { layer, marks, unit };
  }

  function drawOutlines(layer, outlines) {
    for (const outline of outlines) {
      add(layer, "polygon", { points: outline.join(" "), stroke: OUTLINE_COLOUR, style: THIN });
    }
  }

  function drawAngles(layer, view, unit) {
    const { right } = layer.ownerSVGElement.getBoundingClientRect();
    const [edge] = pointIn(layer.ownerSVGElement, { clientX: right - 6, clientY: 0 });
    add(layer, "polyline", { points: view.curve.join(" "), stroke: CURVE_COLOUR, style: THIN });
    for (const line of (showsTangents && view.tangents) || []) {
      add(layer, "polyline", { points: line.join(" "), stroke: "#fff", style: THIN });
    }
    view.angles.forEach(({ lines, levels, label }, number) => {
      const look = { colour: ANGLE_COLOURS[number % ANGLE_COLOURS.length], unit, anchor: "end" };
      const [, y] = meanOf(lines.flat());
      for (const line of lines) add(layer, "polyline", { class: "cobb", points: line.join(" "), stroke: look.colour });
      addLabel(layer, label, [edge, y], look);
      addLabel(layer, levels, [edge, y + 16 * unit], look);
    });
  }

  function drawBodies(layer, axis, unit) {
    const inFocus = [...(viewer.finding?.levels ?? []), viewer.selected, ...viewer.points];
    const moves = [...viewer.unsaved.map((action) => action.correction), dragged];
    for (const body of scan().bodies) {
      const centre = moves.findLast((move) => move?.move === body.level)?.to ?? body.centre;
      const [cx, cy] = [centre[axis], -centre[2]];
      const plain = body.whole ? "#fff" : "#aaa";
      const colour = inFocus.includes(body.level) ? FOCUS_COLOUR : plain;
      addLabel(layer, body.label, [cx - LABEL_OFFSET_MM, cy], { colour, unit: 0.9 * unit, anchor: "end" });
      // The unseen rim makes the dot easier to hit.
      const look = { r: (viewer.isCorrecting ? 4 : 2) * unit, stroke: "transparent", style: "stroke-width: 12" };
      add(layer, "circle", { cx, cy, fill: colour, "data-level": body.level, ...look });
    }
  }

  function drawCurvedView(view, axis) {
    const { layer, marks, unit } = drawPicture(axis, [view.sides[0], axis ? "Sagittal" : "Coronal", view.sides[1]]);
    drawOutlines(marks, view.outlines);
    drawAngles(marks, view, unit);
    drawBodies(marks, axis, unit);
    const y = -slice().z;
    const look = { stroke: "#fff", "stroke-dasharray": "2 6", opacity: 0.5, "pointer-events": "none" };
    add(layer, "line", { x1: view.box[0], x2: view.box[0] + view.box[2], y1: y, y2: y, ...look });
    for (const line of viewer.tool === "draw" ? [...viewer.points, dragged] : []) {
      if (line?.axis === axis) add(layer, "polyline", { points: line.ends.join(" "), stroke: "#fff" });
    }
  }

  function draw() {
    const { bodies, views } = scan();
    const { z, box, outlines } = slice();
    const bodyHeights = bodies.map((body) => body.centre[2]);
    const nearest = bodies[nearestIndex(bodyHeights, z)];
    views.forEach(drawCurvedView);
    const { marks } = drawPicture(2, ["Right", `Axial, near ${nearest.label}`, "Left"]);
    marks.setAttribute("transform", `translate(${-box[0] - box[2] / 2} ${-box[1] - box[3] / 2})`);
    drawOutlines(marks, outlines);
  }

  function drawnLine(axis, from) {
    return {
      move(to) {
        dragged = { axis, ends: [from, to] };
      },
      end() {
        const line = dragged;
        dragged = null;
        if (Math.abs(line.ends[1][0] - from[0]) < MIN_LINE_MM) return;
        viewer.points = [...viewer.points.filter((other) => other.axis === axis), line];
        const lines = viewer.points.map(({ ends }) => ends.map(([x, y]) => [x, -y]));
        if (lines.length === 2) viewer.correct({ draw: scan().views[axis].plane, lines });
      },
    };
  }

  function chooseEnd(level) {
    viewer.points = [...viewer.points.filter((other) => other !== level), level];
    const ends = scan().bodies.flatMap((body) => (viewer.points.includes(body.level) ? [body.level] : []));
    if (ends.length === 2) viewer.correct({ ends });
  }

  /** @returns {import("../viewer/pane.js").Gesture} */
  function gestureAt(axis, from, level) {
    const body = viewer.isCorrecting && scan().bodies.find((one) => one.level === level);
    // One view gives two of the three coordinates. The third is the body's own, or else the spine's at that height.
    const inSpace = (point, known) => [...known.slice(0, 2).with(axis, point[0]), -point[1]];
    const middle = scan().axial[nearestIndex(heights(), -from[1])].middle;
    if (viewer.tool === "draw") return drawnLine(axis, from);
    if (viewer.tool === "add") return { click: () => viewer.correct({ add: inSpace(from, middle) }) };
    if (viewer.tool === "ends") return { click: () => body && chooseEnd(level) };
    function click() {
      viewer.selected = body ? level : null;
      kept.heightMm = -from[1];
    }
    if (!body) return { click };
    return {
      click,
      move(to) {
        dragged = { move: level, to: inSpace(to, body.centre) };
        kept.heightMm = -to[1];
      },
      end() {
        const move = dragged;
        dragged = null;
        viewer.correct(move);
      },
    };
  }

  function jumpTo({ levels }) {
    const centres = scan().bodies.flatMap((body) => (levels.includes(body.level) ? [body.centre] : []));
    if (!centres.length) return;
    const middle = meanOf(centres);
    const reach = Math.abs(centres[0][2] - middle[2]) + CLOSE_UP_MM.along;
    kept.heightMm = middle[2];
    for (const axis of [0, 1]) {
      panes[axis].view = [middle[axis] - CLOSE_UP_MM.across, -middle[2] - reach, 2 * CLOSE_UP_MM.across, 2 * reach];
    }
  }

  function angleRemoval(_, index) {
    const name = () => scan().readerAngles?.[index];
    return {
      get label() {
        return `Remove your ${name()}`;
      },
      place: "tools",
      when: () => viewer.isCorrecting && Boolean(name()),
      run: () => viewer.correct({ remove_angle: index }),
    };
  }

  panes.forEach(({ svg }, axis) => {
    async function showDensity(event) {
      const grey = await greyAt(sheetOf(axis).picture, sheetOf(axis).box, pointIn(svg, event));
      const isThere = grey !== null && svg.matches(":hover");
      find(".density").textContent = isThere ? densityText(grey, scan().rangeHu) : "";
    }
    for (const type of ["pointermove", "pointerleave", "wheel"]) svg.addEventListener(type, showDensity);
  });
  return {
    draw,
    jumpTo,
    greys: { range: scan().rangeHu, presets: PRESETS_HU },
    hint: () => (viewer.isCorrecting ? HINTS[viewer.tool ?? "correct"] : ""),
    confirmation: () => (viewer.data.namesAreCertain ? null : viewer.data.renamings[0]),
    step(count) {
      kept.heightMm = heights()[clamped(sliceIndex() + count, 0, heights().length - 1)];
      find(".density").textContent = "";
    },
    commands: [
      {
        label: "Tangents",
        key: "T",
        place: "scene",
        isOn: () => showsTangents,
        run() {
          showsTangents = !showsTangents;
        },
      },
      ...namingCommands(
        () => viewer.isCorrecting,
        (step) => viewer.correct(viewer.data.renamings[step]),
      ),
      removalCommand(viewer, (level) => viewer.correct({ remove: level })),
      viewer.toolCommand("add", "Add a body", "A"),
      viewer.toolCommand("ends", "Choose end vertebrae", "E"),
      viewer.toolCommand("draw", "Draw a Cobb angle", "L"),
      ...Array.from({ length: MAX_OWN_ANGLES }, angleRemoval),
    ],
  };
}

export default viewerOf(scanScene);
