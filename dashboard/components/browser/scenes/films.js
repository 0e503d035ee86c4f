// Measured films: one at a time with its marks, or blinking with one vertebra held still.

import { followReel } from "../reel.js";
import { offerChoices, stepChoice } from "../viewer/choices.js";
import { closeUp } from "../viewer/geometry.js";
import { Pane } from "../viewer/pane.js";
import { add, addLabel, showPicture } from "../viewer/svg.js";
import { viewerOf } from "../viewer/viewer.js";
import { framed, framesWith, holding } from "./film_geometry.js";
import { markEditing, TOOL_COLOUR } from "./mark_editing.js";

const BLINK_MS = 600;
const HINTS = {
  blink: "The films take turns, with the chosen vertebra held still. Watch its neighbours.",
  hips: "Click the centre of each femoral head. Where they overlap, click that centre twice.",
};

/** @param {import("../viewer/viewer.js").Viewer} viewer */
function filmsScene(viewer) {
  const { find, kept } = viewer;
  const held = find(".held");
  const pictureAt = followReel(viewer);
  const films = () => viewer.data.films;
  const film = () => films()[kept.frame];
  const editing = markEditing(viewer, { marksOn: (frame) => films()[frame].marks, frame: () => kept.frame });
  const pane = new Pane(viewer, find(".screen"), {
    name: () => `film ${kept.frame}`,
    home: () => framed([...film().marks.flatMap((mark) => mark.corners), ...film().hips], film().size),
    gestureAt(point, target) {
      if (viewer.tool === "hips") return { click: () => placeHip(point) };
      return viewer.tool === "blink" ? {} : editing.gestureAt(point, target, pane.show());
    },
  });
  let turn = 0;

  /** List the vertebrae that every film of the set shows. */
  function levelsToHold() {
    const frames = framesWith(films(), kept.frame);
    const isOnAll = (level) => frames.every((frame) => films()[frame].alignment.poses[level]);
    const levels = film().marks.map((mark) => mark.level);
    return frames.length > 1 ? levels.filter(isOnAll) : [];
  }

  /** Give the film whose turn it is while they blink, and otherwise the chosen one. */
  function shownFrame() {
    const frames = framesWith(films(), kept.frame);
    return viewer.tool === "blink" ? frames[turn % frames.length] : kept.frame;
  }

  function drawOverlay(layer, unit) {
    editing.drawNamesAndHandles(layer, unit);
    for (const drawing of film().drawings) {
      const look = { stroke: drawing.colour, "pointer-events": "none" };
      for (const line of drawing.lines_px) add(layer, "polyline", { points: line.join(" "), ...look });
      addLabel(layer, drawing.text, drawing.text_at_px, { colour: drawing.colour, unit });
    }
    for (const [cx, cy] of viewer.tool === "hips" ? viewer.points : film().hips) {
      add(layer, "circle", { cx, cy, r: 4 * unit, fill: TOOL_COLOUR });
    }
  }

  function draw() {
    const unit = pane.show();
    const frame = shownFrame();
    const shown = films()[frame];
    const matrix = frame === kept.frame ? [1, 0, 0, 1, 0, 0] : holding(shown.alignment, film().alignment, held.value);
    find(".placed").setAttribute("transform", `matrix(${matrix.join(" ")})`);
    showPicture(find("image"), pictureAt(frame) ?? "", [-0.5, -0.5, ...shown.size]);
    for (const layer of [".outlines", ".overlay"]) find(layer).replaceChildren();
    if (!kept.showsMarks) return;
    editing.drawOutlines(find(".outlines"), frame);
    if (viewer.tool !== "blink") drawOverlay(find(".overlay"), unit);
  }

  function offerLevelsToHold() {
    const levels = levelsToHold();
    const choices = levels.map((level) => [`Hold ${level} still`, level]);
    offerChoices(held, choices, levels.at(-2));
    held.hidden = !levels.length;
    if (!levels.length && viewer.tool === "blink") viewer.takeTool(null);
  }

  function cornersOf(levels, frame) {
    return films()[frame].marks.flatMap((mark) => (levels.includes(mark.level) ? mark.corners : []));
  }

  function showFilm(frame) {
    kept.frame = frame;
    viewer.takeTool(null);
    offerLevelsToHold();
  }

  /** Every film turns to the finding, so that the reader can go from one to the next. */
  function jumpTo({ levels, frame }) {
    const showing = [kept.frame, ...films().keys()].find(
      (one) => films()[one].alignment && cornersOf(levels, one).length,
    );
    for (const one of films().keys()) {
      kept.views[`film ${one}`] = cornersOf(levels, one).length ? closeUp(cornersOf(levels, one)) : null;
    }
    showFilm(frame ?? showing ?? 0);
    if (levelsToHold().includes(levels.at(-1))) held.value = levels.at(-1);
  }

  function placeHip(point) {
    viewer.points.push(point);
    if (viewer.points.length === 2) viewer.correct({ frame: kept.frame, hips: viewer.points });
  }

  /** The hips lie below the marks, and a marker may lie anywhere. */
  function showingAll(command) {
    function run() {
      command.run();
      if (viewer.tool) pane.view = [0, 0, ...film().size];
    }
    return { ...command, run };
  }

  function filmCommand(_, frame) {
    return {
      get label() {
        return films()[frame].title;
      },
      key: frame < 9 ? String(frame + 1) : undefined,
      place: "scene",
      isOn: () => frame === shownFrame(),
      run: () => showFilm(frame),
    };
  }

  const blinking = setInterval(() => {
    if (viewer.tool !== "blink") return;
    turn += 1;
    viewer.draw();
  }, BLINK_MS);
  viewer.signal.addEventListener("abort", () => clearInterval(blinking));
  held.onchange = () => viewer.draw();
  return {
    draw,
    jumpTo,
    update: offerLevelsToHold,
    confirmation: editing.confirmation,
    hint: () => HINTS[viewer.tool] ?? editing.hint(),
    step: (count) => showFilm((kept.frame + films().length + Math.sign(count)) % films().length),
    commands: [
      ...films().map(filmCommand),
      {
        label: "Blink",
        key: "Space",
        place: "scene",
        when: () => levelsToHold().length > 0,
        isOn: () => viewer.tool === "blink",
        run: () => viewer.takeTool("blink"),
      },
      { label: "Hold the next vertebra still", key: "H", when: () => !held.hidden, run: () => stepChoice(held) },
      ...editing.commands,
      showingAll(viewer.toolCommand("hips", "Femoral heads", "P", () => film().takesHips)),
    ],
  };
}

export default viewerOf(filmsScene);
