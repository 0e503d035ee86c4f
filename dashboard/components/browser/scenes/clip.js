// A clip that plays with its tracked outlines, beside its curves.

import { followReel } from "../reel.js";
import { offerChoices, stepChoice } from "../viewer/choices.js";
import { bearing, clamped, closeUp, meanOf, nearestIndex } from "../viewer/geometry.js";
import { Pane } from "../viewer/pane.js";
import { add, pointIn, setAttributes, showPicture } from "../viewer/svg.js";
import { viewerOf } from "../viewer/viewer.js";
import { drawChart } from "./curve_chart.js";
import { markEditing } from "./mark_editing.js";

const TROUBLE_LOOKS = { lost: { y: 0, fill: "#d64545" }, doubtful: { y: 0.55, fill: "#e0a100" } };
const NONE_HELD = "Hold none still";

/** @param {import("../viewer/viewer.js").Viewer} viewer */
function clipScene(viewer) {
  const { find, kept } = viewer;
  const [timeline, held, curves] = [".timeline", ".held", ".curves"].map(find);
  const { frames, timesMs } = viewer.data;
  const last = frames.length - 1;
  const pictureAt = followReel(viewer);
  const index = () => nearestIndex(frames, kept.frame);
  const editing = markEditing(viewer, { marksOn, frame: () => frames[index()] });
  const pane = new Pane(viewer, find(".screen"), {
    name: () => "clip",
    home: () => viewer.data.spine,
    gestureAt(point, target) {
      if (viewer.isCorrecting) pause();
      return editing.gestureAt(point, target, pane.show());
    },
  });
  let animation = null;
  let charts = { drawnFor: "", each: [] };
  let playhead = null;

  /** A vertebra that is lost keeps the place where it was seen nearest in time, to be dragged from. */
  function marksOn(frame) {
    const at = nearestIndex(frames, frame);
    return Object.entries(viewer.data.tracks).flatMap(([level, { corners, isCertain }]) => {
      const shown = corners[at] ?? corners.slice(0, at).findLast(Boolean) ?? corners.find(Boolean);
      return shown ? [{ level, corners: shown, isCertain, isLost: !corners[at] }] : [];
    });
  }

  function drawTimeline() {
    timeline.setAttribute("viewBox", `0 0 ${last + 1} 1`);
    timeline.replaceChildren();
    viewer.data.trouble.forEach((kind, x) => {
      if (kind) add(timeline, "rect", { class: kind, x, width: 1, height: 1, ...TROUBLE_LOOKS[kind] });
    });
    playhead = add(timeline, "line", { y2: 1, stroke: "currentColor", style: "stroke-width: 3" });
  }

  /** Give the turn and shift that keep the held vertebra as it first stood. */
  function holding() {
    const track = viewer.isCorrecting ? null : viewer.data.tracks[held.value]?.corners;
    const corners = track?.[index()];
    if (!corners) return "";
    const [x, y] = meanOf(corners);
    const first = track.find(Boolean);
    const degrees = ((bearing(first[0], first[1]) - bearing(corners[0], corners[1])) * 180) / Math.PI;
    return `translate(${meanOf(first)}) rotate(${degrees}) translate(${-x} ${-y})`;
  }

  function drawCharts() {
    const holder = find(".charts div");
    const inFocus = viewer.finding?.levels ?? [];
    const wanted = [viewer.data.run, curves.value, holder.clientWidth, holder.clientHeight, inFocus].join();
    if (wanted === charts.drawnFor) return;
    const panels = viewer.data.charts[curves.value] ?? [];
    holder.replaceChildren();
    const pictures = panels.map(({ title }) =>
      add(holder, "svg", { class: "chart", role: "img", "aria-label": title }),
    );
    const each = panels.map((panel, number) => drawChart(pictures[number], panel, viewer.data.axis, inFocus));
    each.forEach((chart, number) => {
      scrubWith(pictures[number], chart.indexUnder);
    });
    charts = { drawnFor: wanted, each };
  }

  function draw() {
    const at = index();
    const unit = pane.show();
    const picture = pictureAt(at) ?? (at ? "" : viewer.data.firstPicture);
    const layer = find(".outlines");
    showPicture(find("image"), picture, [-0.5, -0.5, ...viewer.data.size]);
    find(".placed").setAttribute("transform", holding());
    layer.replaceChildren();
    if (kept.showsMarks) {
      editing.drawOutlines(layer, frames[at]);
      editing.drawNamesAndHandles(layer, unit);
    }
    const { values, isTime } = viewer.data.axis;
    find(".position").textContent = `Frame ${frames[at]}${isTime ? `, ${values[at].toFixed(1)} s` : ""}`;
    timeline.setAttribute("aria-valuenow", frames[at]);
    setAttributes(playhead, { x1: at + 0.5, x2: at + 0.5 });
    drawCharts();
    for (const chart of charts.each) chart.pointAt(at);
  }

  function hint() {
    const lost = marksOn(kept.frame).filter((mark) => mark.isLost);
    if (index() && !pictureAt(index())) return "This frame is on its way…";
    if (lost.length) return `Not followed here: ${lost.map((mark) => mark.level).join(", ")}. ${editing.hint()}`;
    return viewer.data.trouble[index()] ? `An outline is doubtful here. ${editing.hint()}` : editing.hint();
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
  }

  function goTo(wanted) {
    pause();
    kept.frame = frames[clamped(Math.round(wanted), 0, last)];
  }

  /** Frames are chosen by the clock, so a slow machine drops some. It waits only for a frame that has not come. */
  function play() {
    let startMs = performance.now() - timesMs[index()];
    function tick() {
      if (performance.now() - startMs > timesMs[last] * (1 + 1 / last)) startMs = performance.now();
      const due = timesMs.findLastIndex((timeMs) => timeMs <= performance.now() - startMs);
      if (!pictureAt(due)) startMs = performance.now() - timesMs[index()];
      else if (due !== index()) {
        kept.frame = frames[due];
        viewer.drawScene();
      }
      animation = requestAnimationFrame(tick);
    }
    tick();
  }

  function scrubWith(element, indexUnder) {
    element.onpointerdown = element.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      goTo(indexUnder(event));
      viewer.draw();
    };
  }

  function jumpTo({ levels, frame }) {
    held.value = NONE_HELD;
    goTo(nearestIndex(frames, frame ?? kept.frame));
    const corners = marksOn(kept.frame).flatMap((mark) => (levels.includes(mark.level) ? mark.corners : []));
    if (corners.length) pane.view = closeUp(corners);
  }

  function troubleStarts() {
    const { trouble } = viewer.data;
    return trouble.flatMap((kind, at) => (kind && kind !== trouble[at - 1] ? [at] : []));
  }

  function keyFrameCommand(number) {
    const keyFrame = () => Object.entries(viewer.data.keyFrames)[number];
    return {
      get label() {
        return keyFrame()?.[0] ?? "";
      },
      key: String(number + 1),
      place: "scene",
      when: () => Boolean(keyFrame()),
      run: () => goTo(nearestIndex(frames, keyFrame()[1])),
    };
  }

  scrubWith(timeline, (event) => pointIn(timeline, event)[0] - 0.5);
  for (const choice of [held, curves]) choice.onchange = () => viewer.draw();
  viewer.signal.addEventListener("abort", pause);
  return {
    draw,
    hint,
    jumpTo,
    confirmation: editing.confirmation,
    step: (count) => goTo(index() + count),
    update() {
      const levels = Object.keys(viewer.data.tracks);
      offerChoices(held, [[NONE_HELD, NONE_HELD], ...levels.map((level) => [`Hold ${level} still`, level])]);
      offerChoices(
        curves,
        Object.keys(viewer.data.charts).map((name) => [name, name]),
      );
      drawTimeline();
    },
    commands: [
      {
        get label() {
          return animation ? "Pause" : "Play";
        },
        key: "Space",
        place: "scene",
        run: () => (animation ? pause() : play()),
      },
      ...[0, 1].map(keyFrameCommand),
      {
        label: "Next doubt",
        key: "D",
        place: "scene",
        when: () => troubleStarts().length > 0,
        run: () => goTo(troubleStarts().find((at) => at > index()) ?? troubleStarts()[0]),
      },
      { label: "Hold the next vertebra still", key: "H", run: () => stepChoice(held) },
      { label: "Other curves", key: "G", run: () => stepChoice(curves) },
      ...editing.commands,
    ],
  };
}

export default viewerOf(clipScene);
