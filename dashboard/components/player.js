const MARGIN = { left: 34, right: 104, top: 22, bottom: 20 };
const ASK_AGAIN_MS = 10000;

// Draws one chart's curves, and returns a function that moves its cursor and one that reads a click.
function drawChart(svg, { title, curves }, frames) {
  const { width, height } = svg.getBoundingClientRect();
  const known = curves.flatMap((curve) => curve.values).filter((value) => value !== null);
  const [low, high] = [Math.min(-1, ...known), Math.max(1, ...known)];
  const across = (width - MARGIN.left - MARGIN.right) / (frames.length - 1);
  const x = (index) => MARGIN.left + index * across;
  const y = (value) => MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  svg.replaceChildren();
  add(svg, "text", { x: MARGIN.left, y: 13, "font-weight": 600 }, title);
  const step = [0.5, 1, 2, 5, 10, 20, 50].find((size) => (high - low) / size <= 6) ?? 100;
  for (let value = Math.ceil(low / step) * step; value <= high; value += step) {
    add(svg, "line", { x1: x(0), x2: x(frames.length - 1), y1: y(value), y2: y(value), stroke: "currentColor", opacity: value ? 0.08 : 0.3 });
    add(svg, "text", { x: MARGIN.left - 5, y: y(value) + 4, "text-anchor": "end" }, value + 0);
  }
  const readings = curves.map(({ values, colour, dashes }, row) => {
    const d = values.map((value, i) => (value === null ? "" : `${values[i - 1] == null ? "M" : "L"}${x(i)} ${y(value)}`)).join("");
    const pen = { stroke: colour, "stroke-dasharray": dashes.join(" "), fill: "none" };
    const [left, top] = [width - MARGIN.right + 6, MARGIN.top + 8 + 17 * row];
    add(svg, "path", { d, ...pen });
    add(svg, "line", { x1: left, x2: left + 22, y1: top - 4, y2: top - 4, ...pen });
    return add(svg, "text", { x: left + 26, y: top });
  });
  const cursor = add(svg, "line", { class: "cursor", y1: MARGIN.top, y2: height - MARGIN.bottom, stroke: "currentColor" });
  return {
    indexAt: (event) => (event.clientX - svg.getBoundingClientRect().left - MARGIN.left) / across,
    point(index) {
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(index));
      curves.forEach(({ name, values }, row) => (readings[row].textContent = `${name} ${values[index]?.toFixed(1) ?? "–"}`));
    },
  };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const find = (selector) => parentElement.querySelector(selector);
  const [root, screen, timeline, view] = [".viewer", ".screen", ".timeline", "select"].map(find);
  const [levels, last] = [Object.keys(data.tracks), data.frames.length - 1];
  const state = (root.state ??= { index: 0 });
  const nearest = (frame) => data.frames.reduce((best, one, i) => (Math.abs(one - frame) < Math.abs(data.frames[best] - frame) ? i : best), 0);
  let [charts, timer] = [[], null];
  greyWindow(root);
  for (const [name, value] of Object.entries({ width: data.size[0], height: data.size[1] })) find("image").setAttribute(name, value);
  if (view.options.length === 2) for (const level of levels) view.add(new Option(`Hold ${level} still`, level));
  timeline.setAttribute("viewBox", `0 0 ${last + 1} 1`);
  timeline.replaceChildren();
  data.trouble.forEach((kind, i) => kind && add(timeline, "rect", { class: kind, x: i, width: 1, y: kind === "lost" ? 0 : 0.55, height: 1, fill: kind === "lost" ? "#d64545" : "#e0a100" }));
  const playhead = add(timeline, "line", { y2: 1, stroke: "currentColor", style: "stroke-width: 3" });

  function frameScene(index) {
    const held = data.tracks[view.value]?.corners[index];
    const reach = 2.2 * data.bodyPx;
    screen.setAttribute("viewBox", (held ? [-reach, -reach, 2 * reach, 2 * reach] : view.value === "whole" ? [0, 0, ...data.size] : data.spine).join(" "));
    const [x, y] = held ? meanOf(held) : [0, 0];
    const angle = held ? (Math.atan2(held[1][1] - held[0][1], held[1][0] - held[0][0]) * 180) / Math.PI : 0;
    find(".scene").setAttribute("transform", `rotate(${-angle}) translate(${-x} ${-y})`);
  }

  function show(wanted = state.index) {
    const index = (state.index = Math.max(0, Math.min(last, Math.round(wanted))));
    frameScene(index);
    const pictures = window.spinetraceReel?.digest === data.digest ? window.spinetraceReel.pictures : null;
    root.toggleAttribute("data-ready", Boolean(pictures));
    find("image").setAttribute("href", pictures?.[index] ?? (index ? "" : data.firstPicture));
    find(".boxes").replaceChildren();
    const unit = unitOf(screen);
    for (const [level, { corners, colour }] of Object.entries(data.tracks)) {
      if (!corners[index] || !find(".shown").checked) continue;
      const group = add(find(".boxes"), "g", { "data-level": level });
      add(group, "polygon", { points: corners[index].join(" "), stroke: colour, fill: "none" });
      label(group, level, [Math.max(...corners[index].map(([x]) => x)) + 6 * unit, meanOf(corners[index])[1]], colour, unit);
    }
    const lost = levels.filter((level) => !data.tracks[level].corners[index]);
    find(".lost").textContent = lost.length ? `Not tracked here: ${lost.join(", ")}` : data.trouble[index] ? "A pose is doubtful here" : "";
    find("output").textContent = `Frame ${data.frames[index]}${pictures ? "" : ", loading the others…"}`;
    timeline.setAttribute("aria-valuenow", data.frames[index]);
    for (const end of ["x1", "x2"]) playhead.setAttribute(end, index + 0.5);
    for (const chart of charts) chart.point(index);
  }

  function pause() {
    cancelAnimationFrame(timer);
    timer = null;
    find(".play").textContent = "Play";
  }

  // Frames are chosen by the clock, so a slow machine drops some and never plays slowly.
  function play() {
    let start = performance.now() - data.timesMs[state.index === last ? 0 : state.index];
    const tick = () => {
      if (performance.now() - start > data.timesMs[last] * (1 + 1 / last)) {
        if (!find(".loop").checked) return (show(last), pause());
        start = performance.now();
      }
      const index = data.timesMs.findLastIndex((time) => time <= performance.now() - start);
      if (index !== state.index) show(index);
      timer = requestAnimationFrame(tick);
    };
    find(".play").textContent = "Pause";
    tick();
  }

  const go = (index) => (pause(), show(index));
  const scrub = (element, indexAt) => (element.onpointerdown = element.onpointermove = (event) => event.buttons === 1 && go(indexAt(event)));
  const actions = { " ": () => (timer ? pause() : play()), ArrowLeft: () => go(state.index - 1), ArrowRight: () => go(state.index + 1) };
  [find(".play").onclick, find(".back").onclick, find(".on").onclick] = Object.values(actions);
  root.onkeydown = (event) => {
    if (!actions[event.key] || event.target.matches("input, select") || (event.key === " " && event.target.matches("button"))) return;
    event.preventDefault();
    actions[event.key]();
  };
  scrub(timeline, (event) => pointIn(timeline, event)[0] - 0.5);
  find(".jumps").replaceChildren(
    ...Object.entries(data.keyFrames).map(([textContent, frame]) => Object.assign(document.createElement("button"), { textContent, onclick: () => go(nearest(frame)) })),
  );
  const troubled = data.trouble.flatMap((kind, i) => (kind && kind !== data.trouble[i - 1] ? [i] : []));
  Object.assign(find(".doubt"), { disabled: !troubled.length, onclick: () => go(troubled.find((i) => i > state.index) ?? troubled[0]) });
  find(".correct").onclick = () => setTriggerValue("correct", { frame: data.frames[state.index] });
  view.onchange = find(".shown").onchange = () => show();
  const resizing = new ResizeObserver(() => {
    if (!root.offsetWidth) return;
    charts = [...parentElement.querySelectorAll(".chart")].map((svg, number) => {
      const chart = drawChart(svg, data.charts[number], data.frames);
      scrub(svg, chart.indexAt);
      return chart;
    });
    show();
  });
  resizing.observe(root);
  // The frames come apart from the player and only when asked for, so that no other click sends them again.
  const ask = () => window.spinetraceReel?.digest === data.digest || setTriggerValue("reel", true);
  const [asking, redraw] = [setInterval(ask, ASK_AGAIN_MS), () => show()];
  if (!data.reelFollows) ask();
  addEventListener("spinetrace-reel", redraw);
  return untilNextDrawing(parentElement, () => (pause(), resizing.disconnect(), clearInterval(asking), removeEventListener("spinetrace-reel", redraw)));
}
