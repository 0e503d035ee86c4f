// Marking vertebrae on a frame, and measuring an object of known size.

import { bearing, distance, isOutline, meanOf, moved, rectangleBetween } from "../viewer/geometry.js";
import { Pane } from "../viewer/pane.js";
import { add, addLabel, showPicture } from "../viewer/svg.js";
import { viewerOf } from "../viewer/viewer.js";
import { countedName, freeBodyAt, isAboutAsWide, shiftedNames } from "./found_bodies.js";
import { drawMark, grips } from "./mark_drawing.js";
import { namingCommands } from "./mark_editing.js";

const ONE_DEGREE = Math.PI / 180;
const NUDGES = {
  ArrowLeft: { label: "Nudge the box left", right: -1 },
  ArrowRight: { label: "Nudge the box right", right: 1 },
  ArrowUp: { label: "Nudge the box up", down: -1 },
  ArrowDown: { label: "Nudge the box down", down: 1 },
  "[": { label: "Turn the box anticlockwise", radians: -ONE_DEGREE },
  "]": { label: "Turn the box clockwise", radians: ONE_DEGREE },
};
const MAX_LISTED_FRAMES = 12;
const HINT =
  "Click a body, or drag across it, and the box fits itself to the bone. Drag a box, its knob or its corners to " +
  "correct it. A dashed box is the track. Shift and drag moves the picture.";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
function markingScene(viewer) {
  const { find } = viewer;
  const [nextName, selectedName] = [".next", ".name"].map(find);
  let { data } = viewer;
  const levels = Object.keys(data.colours);
  const state = {
    marks: data.marks,
    ruler: null,
    // How far the names were shifted, which the track's must follow.
    shift: 0,
    past: [],
    selected: null,
    drag: null,
    isMeasuring: false,
  };
  const pane = new Pane(viewer, find(".screen"), {
    name: () => (data.isClip ? "clip" : `film ${data.frame}`),
    home: () => [0, 0, ...data.size],
    gestureAt(anchor, target) {
      startDrag(anchor, grips.get(target));
      return { move: followDrag, end: () => endDrag({ isClick: false }), click: () => endDrag({ isClick: true }) };
    },
  });
  const marksHere = () => state.marks.filter((mark) => mark.frame === data.frame);
  const snapshot = () =>
    structuredClone({ marks: state.marks, ruler: state.ruler, shift: state.shift, next: nextName.value });

  function restore({ marks, ruler, shift, next }) {
    Object.assign(state, { marks, ruler, shift, selected: null });
    nextName.value = next;
  }

  function markedFramesText() {
    const frames = [...new Set(state.marks.map((mark) => mark.frame))].sort((one, other) => one - other);
    if (!data.isClip) return marksHere().length ? "" : "Left unmarked, this film's vertebrae are found for you.";
    if (!frames.length) return "Nothing is marked yet. Any one frame will do.";
    return `Marked on frame ${frames.slice(0, MAX_LISTED_FRAMES).join(", ")}${frames.length > MAX_LISTED_FRAMES ? "…" : ""}`;
  }

  function draw() {
    const layer = find(".boxes");
    const unit = pane.show();
    showPicture(find("image"), data.picture, [-0.5, -0.5, ...data.size]);
    layer.setAttribute("display", viewer.kept.showsMarks ? "" : "none");
    layer.replaceChildren();
    const tracked = state.shift ? shiftedNames(data.tracked, state.shift, data.usualLevels, levels) : data.tracked;
    for (const mark of tracked) {
      const isReplaced = marksHere().some(({ level }) => level === mark.level);
      if (!isReplaced) drawMark(layer, mark, { colour: data.colours[mark.level], unit, isTracked: true });
    }
    for (const mark of marksHere()) {
      drawMark(layer, mark, { colour: data.colours[mark.level], unit, isSelected: mark === state.selected });
    }
    if (state.ruler) {
      const [from, to] = state.ruler;
      add(layer, "polyline", { points: state.ruler.join(" "), stroke: "#fff", "pointer-events": "none" });
      addLabel(layer, ` ${distance(from, to).toFixed(1)} px`, to, { colour: "#fff", unit });
    }
    find("output").textContent = markedFramesText();
    selectedName.disabled = !state.selected;
    selectedName.value = state.selected?.level ?? "";
  }

  /** Tell the page what is drawn. `before` is what undoing this change brings back, if anything changed. */
  function commit(before) {
    if (before) state.past.push(before);
    if (before && state.selected) {
      // The box that was changed last gives its level's outline, on every frame.
      for (const mark of state.marks.filter(({ level }) => level === state.selected.level)) {
        mark.isOutline = mark === state.selected;
      }
    }
    viewer.mount.setStateValue("drawn", snapshot());
  }

  function undo() {
    if (state.past.length) restore(state.past.pop());
    commit(null);
  }

  function remove() {
    const before = snapshot();
    nextName.value = state.selected.level;
    state.marks = state.marks.filter((mark) => mark !== state.selected);
    state.selected = null;
    commit(before);
  }

  function rename() {
    const before = snapshot();
    const namesake = marksHere().find((other) => other.level === selectedName.value);
    if (namesake) namesake.level = state.selected.level;
    Object.assign(state.selected, { level: selectedName.value, isCertain: true });
    const lowest = levels.findLast((level) => marksHere().some((mark) => mark.level === level));
    nextName.value = data.nextLevels[lowest];
    commit(before);
  }

  function shiftNames(step) {
    const before = snapshot();
    Object.assign(state, { marks: shiftedNames(state.marks, step, data.usualLevels, levels), selected: null });
    state.shift += step;
    commit(before);
  }

  function confirmNames() {
    const before = snapshot();
    Object.assign(state, { marks: state.marks.map((mark) => ({ ...mark, isCertain: true })), selected: null });
    commit(before);
  }

  /** Fit a new mark to the body under it, if there is one. A click takes its name from the column. */
  function snap(mark, { isClick }) {
    // Head to foot, with the place just past each end.
    const [above, below] = data.spare.map((corners) => ({ corners, confidence: 0 }));
    const column = data.found.length ? [above, ...data.found, below] : [];
    const others = marksHere().filter((other) => other !== mark);
    const body = freeBodyAt(meanOf(mark.corners), isClick ? column : data.found, others);
    if (!body || !(isClick || isAboutAsWide(mark.corners, body.corners))) return;
    if (isClick) {
      const { level, isCertain } = countedName(column.indexOf(body), column, others, data.usualLevels) ?? body;
      if (!level || others.some((other) => other.level === level)) return;
      Object.assign(mark, { level, isCertain });
    } else mark.drawn = mark.corners;
    Object.assign(mark, { corners: body.corners, placed: Array(4).fill(true), confidence: body.confidence });
  }

  function unsnap() {
    const mark = state.selected;
    const before = snapshot();
    Object.assign(mark, { corners: mark.drawn, drawn: undefined, placed: Array(4).fill(false), confidence: null });
    commit(before);
  }

  /** Give the mark that a drag works on, which may be a new one. */
  function markToDrag(action, grip, anchor) {
    if (action === "ruler") return null;
    if (action === "corner") grip.mark.placed = grip.mark.placed.with(grip.corner, true);
    if (action !== "draw" && action !== "tracked") return grip.mark;
    const fresh = { frame: data.frame, level: nextName.value, isOutline: false, isCertain: true, confidence: null };
    const drawn = { ...fresh, corners: Array(4).fill(anchor), placed: Array(4).fill(false) };
    const mark = action === "draw" ? drawn : structuredClone(grip.mark);
    state.marks.push(mark);
    return mark;
  }

  function startDrag(anchor, grip) {
    const before = snapshot();
    const action = state.isMeasuring ? "ruler" : (grip?.action ?? "draw");
    const mark = markToDrag(action, grip, anchor);
    Object.assign(state, {
      selected: mark,
      drag: { action, corner: grip?.corner, anchor, before, corners: mark?.corners },
    });
  }

  function draggedCorners({ action, corner, anchor, corners }, point) {
    const centre = meanOf(corners);
    if (action === "draw") return rectangleBetween(anchor, point);
    if (action === "turn") return moved(corners, { radians: bearing(centre, point) - bearing(centre, anchor) });
    if (action === "corner") return corners.with(corner, point);
    return moved(corners, { right: point[0] - anchor[0], down: point[1] - anchor[1] });
  }

  function followDrag(point) {
    if (state.drag.action === "ruler") state.ruler = [state.drag.anchor, point];
    else state.selected.corners = draggedCorners(state.drag, point);
  }

  function endDrag({ isClick }) {
    const { action, before } = state.drag;
    const mark = state.selected;
    const rulerLength = state.ruler ? distance(state.ruler[0], state.ruler[1]) : 0;
    if (action === "draw") snap(mark, { isClick });
    else if (mark && String(mark.corners) !== String(state.drag.corners)) mark.confidence = null;
    const isSound = mark ? isOutline(mark.corners, data.minSidePx) : rulerLength >= data.minSidePx;
    Object.assign(state, { drag: null, isMeasuring: false });
    if (!isSound) return restore(before);
    if (action === "draw") {
      const isReplaced = (other) => other !== mark && other.frame === mark.frame && other.level === mark.level;
      state.marks = state.marks.filter((other) => !isReplaced(other));
      nextName.value = data.nextLevels[mark.level];
    }
    commit(JSON.stringify(before) === JSON.stringify(snapshot()) ? null : before);
  }

  function nudge(movement) {
    const before = snapshot();
    Object.assign(state.selected, { corners: moved(state.selected.corners, movement), confidence: null });
    commit(before);
  }

  for (const level of levels) {
    nextName.add(new Option(level));
    selectedName.add(new Option(level));
  }
  nextName.value = "L1";
  selectedName.onchange = () => {
    rename();
    viewer.draw();
  };
  const hasSelection = () => Boolean(state.selected) && !state.drag;
  const naming = namingCommands(() => state.marks.length > 0, shiftNames);
  return {
    draw,
    hint: () => (state.past.length ? "" : HINT),
    update() {
      ({ data } = viewer);
      if (state.selected?.frame !== data.frame) state.selected = null;
    },
    commands: [
      { label: "Remove the box", key: "Delete", place: "tools", when: hasSelection, run: remove },
      {
        label: "Unsnap",
        key: "U",
        place: "tools",
        when: () => hasSelection() && Boolean(state.selected.drawn),
        run: unsnap,
      },
      {
        label: "The names are right",
        key: "Y",
        place: "tools",
        when: () => state.marks.some((one) => !one.isCertain),
        run: confirmNames,
      },
      ...naming,
      {
        label: "Ruler",
        key: "L",
        place: "tools",
        when: () => data.isClip,
        isOn: () => state.isMeasuring,
        run: () => Object.assign(state, { isMeasuring: !state.isMeasuring }),
      },
      { label: "Undo", key: "Ctrl+Z", place: "tools", when: () => state.past.length > 0 && !state.drag, run: undo },
      ...Object.entries(NUDGES).map(([key, { label, ...movement }]) => ({
        label,
        key,
        when: hasSelection,
        run: () => nudge(movement),
      })),
    ],
  };
}

export default viewerOf(markingScene);
