// Measured films: one at a time with its marks, which can be corrected, or blinking with one vertebra held still.

import { framed, framesWith, holding } from "./film_geometry.js";
import { distance, isOutline, meanOf } from "./geometry.js";
import { addGreyWindow } from "./grey_window.js";
import { finderIn, lastingState, untilNextDrawing } from "./mount.js";
import { add, addLabel, pointIn, setAttributes, unitOf, zoomedByWheel } from "./svg.js";

const BLINK_MS = 600;
const TOOL_COLOUR = "#00dcff";
// In screen pixels: how near a press must be to take a corner, and how far it may stray and still be a click.
const GRIP_PX = 9;
const CLICK_PX = 3;
const NAME_SHIFTS = { PageUp: -1, PageDown: 1 };
const HINTS = {
  look: "Scroll to zoom, and drag the picture to move it.",
  correct: "Drag any corner, and the numbers follow. Scroll to zoom, and drag the picture to move it.",
  blink: "The films take turns, with the chosen vertebra held still. Watch its neighbours.",
  hips: "Click the centre of each femoral head. Where they overlap, click that centre twice.",
  ruler: "Drag along something of known size at the spine's depth, and type its true length.",
};

/** @param {import("./mount.js").Mount} mount */
export default function filmViewer({ data, parentElement, setStateValue }) {
  const find = finderIn(parentElement);
  const svg = find(".screen");
  const toolButtons = [...parentElement.querySelectorAll("button")].filter((button) => button.dataset.tool);
  const state = lastingState(parentElement, {
    frame: 0,
    views: [],
    tool: null,
    // The film whose turn it is while they blink.
    turn: 0,
    selected: null,
    drag: null,
    points: [],
    edits: [],
  });
  const film = () => data.films[state.frame];
  const fitted = () => framed([...film().marks.flatMap((mark) => mark.corners), ...film().hips], film().size);

  /** Give a film's marks with the corners that are being dragged or saved. */
  function marksOf(frame) {
    const unsaved = state.edits.filter((edit) => !data.taken.includes(edit.id)).map((edit) => edit.correction);
    const moves = [...unsaved, state.drag?.move].filter((move) => move?.to && move.frame === frame);
    return data.films[frame].marks.map((mark) => {
      const own = moves.filter((move) => move.level === mark.level);
      return { ...mark, corners: own.reduce((corners, move) => corners.with(move.corner, move.to), mark.corners) };
    });
  }

  /** List the vertebrae that every film of the set shows. */
  function levelsToHold() {
    const frames = framesWith(data.films, state.frame);
    const isOnAll = (level) => frames.every((frame) => data.films[frame].alignment.poses[level]);
    return frames.length > 1
      ? film()
          .marks.map((mark) => mark.level)
          .filter(isOnAll)
      : [];
  }

  function drawFilm() {
    const frames = framesWith(data.films, state.frame);
    const frame = state.tool === "blink" ? frames[state.turn % frames.length] : state.frame;
    const shown = data.films[frame];
    const isMoved = frame !== state.frame;
    const matrix = isMoved ? holding(shown.alignment, film().alignment, find(".held").value) : [1, 0, 0, 1, 0, 0];
    find(".placed").setAttribute("transform", `matrix(${matrix.join(" ")})`);
    if (find("image").getAttribute("href") !== shown.picture) {
      setAttributes(find("image"), { href: shown.picture, width: shown.size[0], height: shown.size[1] });
    }
    find(".outlines").replaceChildren();
    for (const { level, corners } of find(".marks").checked ? marksOf(frame) : []) {
      const look = { stroke: data.colours[level], fill: data.colours[level], style: "stroke-width: 1" };
      const shade = level === state.selected ? 0.15 : 0;
      add(find(".outlines"), "polygon", {
        points: corners.join(" "),
        "data-level": level,
        "fill-opacity": shade,
        ...look,
      });
    }
    return frame;
  }

  function drawOverlay(unit) {
    const layer = find(".overlay");
    for (const { level, corners, isCertain } of marksOf(state.frame)) {
      const colour = data.colours[level];
      const at = [Math.min(...corners.map(([x]) => x)) - 8 * unit, meanOf(corners)[1]];
      addLabel(layer, isCertain ? level : `${level}?`, at, { colour, unit: 0.85 * unit, anchor: "end" });
      for (const [cx, cy] of data.mayEdit ? corners : []) {
        add(layer, "circle", { cx, cy, r: 2 * unit, fill: colour, "data-corner": level, cursor: "crosshair" });
      }
    }
    for (const drawing of film().drawings) {
      const look = { stroke: drawing.colour, "pointer-events": "none" };
      for (const line of drawing.lines_px) add(layer, "polyline", { points: line.join(" "), ...look });
      addLabel(layer, drawing.text, drawing.text_at_px, { colour: drawing.colour, unit });
    }
    for (const [cx, cy] of state.tool === "hips" ? state.points : film().hips) {
      add(layer, "circle", { cx, cy, r: 4 * unit, fill: TOOL_COLOUR });
    }
    if (state.tool === "ruler") add(layer, "polyline", { points: state.points.join(" "), stroke: TOOL_COLOUR });
  }

  function drawControls(shownFrame) {
    const hasMarks = film().marks.length > 0;
    [...find(".films").children].forEach((button, frame) => {
      button.textContent = data.films[frame].title;
      button.setAttribute("aria-pressed", frame === shownFrame);
    });
    for (const button of toolButtons) button.setAttribute("aria-pressed", String(button.dataset.tool === state.tool));
    find(".blink").setAttribute("aria-pressed", state.tool === "blink");
    for (const part of [".blink", ".holding"]) find(part).hidden = !find(".held").options.length;
    for (const part of [".names-up", ".names-down"]) find(part).hidden = !hasMarks;
    find(".editing").hidden = !data.mayEdit;
    find(".confirm").hidden = film().marks.every((mark) => mark.isCertain);
    find(".remove").hidden = !state.selected;
    find("[data-tool=hips]").hidden = !film().takesHips;
    find(".length").hidden = state.tool !== "ruler" || state.points.length < 2;
    find("output").textContent = HINTS[state.tool ?? (data.mayEdit ? "correct" : "look")];
  }

  function draw() {
    if (!svg.clientWidth) return;
    state.views[state.frame] ??= fitted();
    svg.setAttribute("viewBox", state.views[state.frame].join(" "));
    drawControls(drawFilm());
    find(".overlay").replaceChildren();
    if (find(".marks").checked && state.tool !== "blink") drawOverlay(unitOf(svg));
  }

  function change(changes) {
    Object.assign(state, changes);
    draw();
  }

  function lookThrough(view) {
    state.views[state.frame] = view;
    draw();
  }

  function offerLevelsToHold() {
    const levels = levelsToHold();
    const before = find(".held").value;
    find(".held").replaceChildren(...levels.map((level) => new Option(level)));
    find(".held").value = levels.includes(before) ? before : (levels.at(-2) ?? levels[0]);
    if (!levels.length && state.tool === "blink") state.tool = null;
  }

  function showFilm(frame) {
    Object.assign(state, { frame, tool: null, selected: null });
    offerLevelsToHold();
    draw();
  }

  function toggle(tool) {
    change({ tool: state.tool === tool ? null : tool, points: [], turn: 0 });
    // The hips lie below the marks, and a marker may lie anywhere.
    if (["hips", "ruler"].includes(state.tool)) lookThrough([0, 0, ...film().size]);
  }

  /** All corrections go each time, so that none is lost where one follows before the last is saved. */
  function send(correction) {
    const id = `${Date.now()}-${state.edits.length}`;
    state.edits = [...state.edits, { id, run: data.run, correction: { frame: state.frame, ...correction } }];
    setStateValue("edits", state.edits);
    change({ tool: null, selected: null, points: [] });
  }

  function cornerNear(point) {
    const corners = marksOf(state.frame).flatMap(({ level, corners }) =>
      corners.map((place, corner) => ({ level, corner, gap: distance(place, point) })),
    );
    const [nearest] = corners.toSorted((one, other) => one.gap - other.gap);
    const mayTake = data.mayEdit && !state.tool && find(".marks").checked && nearest?.gap < GRIP_PX * unitOf(svg);
    return mayTake ? { frame: state.frame, level: nearest.level, corner: nearest.corner } : null;
  }

  function startDrag(event) {
    if (event.button !== 0) return;
    const from = pointIn(svg, event);
    svg.setPointerCapture(event.pointerId);
    state.drag = {
      from,
      press: [event.clientX, event.clientY],
      move: cornerNear(from),
      level: event.target.dataset.level,
    };
  }

  function followDrag(event) {
    const { drag } = state;
    if (!drag) return;
    drag.hasMoved ||= distance(drag.press, [event.clientX, event.clientY]) > CLICK_PX;
    if (!drag.hasMoved) return;
    const point = pointIn(svg, event);
    const [left, top, ...size] = state.views[state.frame];
    if (drag.move) change({ drag: { ...drag, move: { ...drag.move, to: point } } });
    else if (state.tool === "ruler") change({ points: [drag.from, point] });
    else lookThrough([left + drag.from[0] - point[0], top + drag.from[1] - point[1], ...size]);
  }

  function endDrag() {
    if (!state.drag) return;
    const { from, move, level, hasMoved } = state.drag;
    const moved = move?.to && marksOf(state.frame).find((mark) => mark.level === move.level);
    change({ drag: null });
    if (moved && isOutline(moved.corners, 1)) send(move);
    else if (hasMoved && state.tool === "ruler") find(".length input").focus();
    else if (!hasMoved && state.tool === "hips") placeHip(from);
    else if (!hasMoved && !state.tool && data.mayEdit) change({ selected: level ?? null });
  }

  function placeHip(point) {
    change({ points: [...state.points, point] });
    if (state.points.length === 2) send({ hips: state.points });
  }

  function calibrate(event) {
    const lengthMm = event.target.valueAsNumber;
    event.target.value = "";
    if (lengthMm > 0 && state.points.length === 2) {
      send({ pixel_mm: lengthMm / distance(state.points[0], state.points[1]), scale: "ruler" });
    }
  }

  function takeKey(event) {
    const isToEdit = data.mayEdit && film().marks.length;
    if (event.key === "b" && levelsToHold().length) toggle("blink");
    else if (event.key === "Escape") change({ tool: null, selected: null, points: [] });
    else if (data.films[Number(event.key) - 1]) showFilm(Number(event.key) - 1);
    else if (isToEdit && NAME_SHIFTS[event.key]) send({ shift: NAME_SHIFTS[event.key] });
    else if (event.key === "Delete" && state.selected) send({ remove: state.selected });
    else return;
    event.preventDefault();
  }

  addGreyWindow(find(".viewer"));
  if (!find(".films").children.length) find(".films").append(...data.films.map(() => document.createElement("button")));
  [...find(".films").children].forEach((button, frame) => {
    button.onclick = () => showFilm(frame);
  });
  for (const button of toolButtons) button.onclick = () => toggle(button.dataset.tool);
  svg.onpointerdown = startDrag;
  svg.onpointermove = followDrag;
  svg.onpointerup = endDrag;
  svg.onpointercancel = () => change({ drag: null });
  svg.onkeydown = takeKey;
  svg.onwheel = (event) => {
    const side = 2 * Math.max(...film().size);
    const whole = [(film().size[0] - side) / 2, (film().size[1] - side) / 2, side, side];
    lookThrough(zoomedByWheel(svg, event, state.views[state.frame], whole));
  };
  find(".blink").onclick = () => toggle("blink");
  find(".held").onchange = draw;
  find(".marks").onchange = draw;
  find(".fit").onclick = () => lookThrough(fitted());
  find(".names-up").onclick = () => send({ shift: -1 });
  find(".names-down").onclick = () => send({ shift: 1 });
  find(".confirm").onclick = () => send({ shift: 0 });
  find(".remove").onclick = () => send({ remove: state.selected });
  find(".length input").onchange = calibrate;
  offerLevelsToHold();
  const blinking = setInterval(() => state.tool === "blink" && change({ turn: state.turn + 1 }), BLINK_MS);
  const resizing = new ResizeObserver(draw);
  resizing.observe(svg);
  return untilNextDrawing(parentElement, () => {
    clearInterval(blinking);
    resizing.disconnect();
  });
}
