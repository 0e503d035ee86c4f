// Marking vertebrae on a frame, and measuring an object of known size.

import { countedName, freeBodyAt, isAboutAsWide, shiftedNames } from "./found_bodies.js";
import { bearing, distance, isOutline, meanOf, moved, rectangleBetween } from "./geometry.js";
import { addGreyWindow } from "./grey_window.js";
import { drawMark, grips } from "./mark_drawing.js";
import { finderIn, lastingState } from "./mount.js";
import { add, addLabel, pointIn, setAttributes, unitOf, zoomedByWheel } from "./svg.js";

const ONE_DEGREE = Math.PI / 180;
const NUDGES = {
  ArrowLeft: { right: -1 },
  ArrowRight: { right: 1 },
  ArrowUp: { down: -1 },
  ArrowDown: { down: 1 },
  "[": { radians: -ONE_DEGREE },
  "]": { radians: ONE_DEGREE },
};
const NAME_SHIFTS = { PageUp: -1, PageDown: 1 };
const MAX_LISTED_FRAMES = 12;
// A press that ends within this many screen pixels is a click.
const CLICK_PX = 5;

/** @param {import("./mount.js").Mount} mount */
export default function boxMarker({ data, parentElement, setStateValue }) {
  const find = finderIn(parentElement);
  const [svg, nextName, selectedName] = [".screen", ".next", ".name"].map(find);
  const levels = Object.keys(data.colours);
  const whole = [0, 0, ...data.size];
  // Head to foot, with the place just past each end.
  const [above, below] = data.spare.map((corners) => ({ corners, confidence: 0 }));
  const column = data.found.length ? [above, ...data.found, below] : [];
  const state = lastingState(parentElement, {
    marks: data.marks,
    ruler: null,
    // How far the names were shifted, which the track's must follow.
    shift: 0,
    view: whole,
    past: [],
    selected: null,
    drag: null,
    isMeasuring: false,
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
    svg.setAttribute("viewBox", state.view.join(" "));
    const layer = find(".boxes");
    const unit = unitOf(svg);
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
    find(".remove").disabled = !state.selected;
    find(".unsnap").disabled = !state.selected?.drawn;
    find(".confirm").hidden = state.marks.every((mark) => mark.isCertain);
    for (const button of [".names-up", ".names-down"]) find(button).disabled = !state.marks.length;
    find(".undo").disabled = !state.past.length;
    find(".ruler").hidden = !data.isClip;
    find(".ruler").setAttribute("aria-pressed", state.isMeasuring);
    find("output").textContent = markedFramesText();
    selectedName.disabled = !state.selected;
    selectedName.value = state.selected?.level ?? "";
  }

  function change(changes) {
    Object.assign(state, changes);
    draw();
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
    setStateValue("drawn", snapshot());
    draw();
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
    if (!mark.drawn) return;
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

  function startDrag(event) {
    if (event.button !== 0) return;
    const anchor = pointIn(svg, event);
    const before = snapshot();
    const grip = grips.get(event.target);
    const action = state.isMeasuring ? "ruler" : (grip?.action ?? "draw");
    const mark = markToDrag(action, grip, anchor);
    svg.setPointerCapture(event.pointerId);
    change({ selected: mark, drag: { action, corner: grip?.corner, anchor, before, corners: mark?.corners } });
  }

  function draggedCorners({ action, corner, anchor, corners }, point) {
    const centre = meanOf(corners);
    if (action === "draw") return rectangleBetween(anchor, point);
    if (action === "turn") return moved(corners, { radians: bearing(centre, point) - bearing(centre, anchor) });
    if (action === "corner") return corners.with(corner, point);
    return moved(corners, { right: point[0] - anchor[0], down: point[1] - anchor[1] });
  }

  function followDrag(event) {
    if (!state.drag) return;
    const point = pointIn(svg, event);
    if (state.drag.action === "ruler") state.ruler = [state.drag.anchor, point];
    else state.selected.corners = draggedCorners(state.drag, point);
    draw();
  }

  function endDrag() {
    if (!state.drag) return;
    const { action, before } = state.drag;
    const mark = state.selected;
    const rulerLength = state.ruler ? distance(state.ruler[0], state.ruler[1]) : 0;
    if (action === "draw") snap(mark, { isClick: distance(mark.corners[0], mark.corners[2]) < CLICK_PX * unitOf(svg) });
    else if (mark && String(mark.corners) !== String(state.drag.corners)) mark.confidence = null;
    const isSound = mark ? isOutline(mark.corners, data.minSidePx) : rulerLength >= data.minSidePx;
    Object.assign(state, { drag: null, isMeasuring: false });
    if (!isSound) {
      restore(before);
      return draw();
    }
    if (action === "draw") {
      const isReplaced = (other) => other !== mark && other.frame === mark.frame && other.level === mark.level;
      state.marks = state.marks.filter((other) => !isReplaced(other));
      nextName.value = data.nextLevels[mark.level];
    }
    commit(JSON.stringify(before) === JSON.stringify(snapshot()) ? null : before);
  }

  function takeKey(event) {
    if (state.drag) return;
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) return undo();
    if (NAME_SHIFTS[event.key]) {
      event.preventDefault();
      return shiftNames(NAME_SHIFTS[event.key]);
    }
    if (!state.selected) return;
    if (event.key === "u") return unsnap();
    if (["Delete", "Backspace"].includes(event.key)) return remove();
    if (!NUDGES[event.key]) return;
    event.preventDefault();
    const before = snapshot();
    Object.assign(state.selected, { corners: moved(state.selected.corners, NUDGES[event.key]), confidence: null });
    commit(before);
  }

  addGreyWindow(find(".viewer"));
  if (!nextName.options.length) {
    for (const level of levels) {
      nextName.add(new Option(level));
      selectedName.add(new Option(level));
    }
    nextName.value = "L1";
  }
  if (state.selected?.frame !== data.frame) state.selected = null;
  setAttributes(find("image"), { href: data.picture, width: data.size[0], height: data.size[1] });
  svg.onpointerdown = startDrag;
  svg.onpointermove = followDrag;
  svg.onpointerup = endDrag;
  svg.onpointercancel = endDrag;
  svg.onkeydown = takeKey;
  svg.onwheel = (event) => change({ view: zoomedByWheel(svg, event, state.view, whole) });
  find(".fit").onclick = () => change({ view: whole });
  find(".ruler").onclick = () => change({ isMeasuring: !state.isMeasuring });
  find(".remove").onclick = remove;
  find(".undo").onclick = undo;
  find(".unsnap").onclick = unsnap;
  find(".confirm").onclick = confirmNames;
  find(".names-up").onclick = () => shiftNames(-1);
  find(".names-down").onclick = () => shiftNames(1);
  selectedName.onchange = rename;
  draw();
}
