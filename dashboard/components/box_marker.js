const SVG = "http://www.w3.org/2000/svg";
const CORNERS = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function turned(x, y, degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return [cos * x - sin * y, sin * x + cos * y];
}

export default function ({ data, parentElement, setStateValue }) {
  const find = (selector) => parentElement.querySelector(selector);
  const [svg, image, picker] = ["svg", "image", "select"].map(find);
  // Streamlit calls this again on every rerun, so what the user has drawn lives on the element.
  const state = (svg.state ??= { boxes: data.boxes, view: [0, 0, ...data.size], selected: null, drag: null });
  const here = () => state.boxes.filter((box) => box.frame === data.frame);
  const pointOf = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  if (!picker.options.length) {
    for (const level of Object.keys(data.colours)) picker.add(new Option(level));
    picker.value = "L1";
  }
  if (state.selected?.frame !== data.frame) state.selected = null;
  for (const [name, value] of Object.entries({ href: data.picture, width: data.size[0], height: data.size[1] })) image.setAttribute(name, value);

  function add(parent, name, attributes, grip) {
    const element = parent.appendChild(document.createElementNS(SVG, name));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.grip = grip;
    return element;
  }

  function draw() {
    svg.setAttribute("viewBox", state.view.join(" "));
    const unit = 1 / (svg.getScreenCTM()?.a || 1);
    find(".boxes").replaceChildren();
    for (const box of here()) {
      const [colour, x, y] = [data.colours[box.level], box.width_px / 2, box.height_px / 2];
      const group = add(find(".boxes"), "g", { transform: `translate(${box.x_px} ${box.y_px}) rotate(${box.angle_deg})`, stroke: colour, fill: colour, "data-level": box.level });
      add(group, "polygon", { points: CORNERS.map(([a, b]) => [a * x, b * y]).join(" "), "fill-opacity": box === state.selected ? 0.12 : 0, cursor: "move" }, { box, kind: "move" });
      add(group, "text", { x: -x - 8 * unit, y: 5 * unit, "text-anchor": "end", "font-size": 15 * unit, "stroke-width": 2 * unit }).textContent = box.level;
      if (box !== state.selected) continue;
      for (const corner of CORNERS) add(group, "circle", { cx: corner[0] * x, cy: corner[1] * y, r: 4 * unit, cursor: "nwse-resize" }, { box, kind: "size", corner });
      add(group, "line", { x1: x, x2: x + 30 * unit });
      add(group, "circle", { class: "knob", cx: x + 30 * unit, r: 7 * unit, cursor: "grab" }, { box, kind: "turn" });
    }
    find(".remove").disabled = !state.selected;
    const frames = [...new Set(state.boxes.map((box) => box.frame))].sort((a, b) => a - b);
    const listed = frames.map((frame) => `Frame ${frame}: ${state.boxes.filter((box) => box.frame === frame).map((box) => box.level).join(", ")}`);
    find("output").textContent = listed.join(" · ") || "No vertebra is marked yet. One frame is enough, and any frame will do.";
  }

  function commit() {
    setStateValue("boxes", structuredClone(state.boxes));
    draw();
  }

  function remove() {
    state.boxes = state.boxes.filter((box) => box !== state.selected);
    state.selected = null;
    commit();
  }

  function stretch(box, anchor, point) {
    const [width, height] = turned(point.x - anchor.x, point.y - anchor.y, -box.angle_deg);
    Object.assign(box, { x_px: (anchor.x + point.x) / 2, y_px: (anchor.y + point.y) / 2, width_px: Math.abs(width), height_px: Math.abs(height) });
  }

  svg.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const point = pointOf(event);
    const { box, kind = "draw", corner } = event.target.grip ?? {};
    const fresh = { frame: data.frame, level: picker.value, x_px: point.x, y_px: point.y, width_px: 0, height_px: 0, angle_deg: 0 };
    state.selected = box ?? fresh;
    state.drag = { kind, anchor: point, before: { ...state.selected } };
    if (corner) {
      const [x, y] = turned((-corner[0] * box.width_px) / 2, (-corner[1] * box.height_px) / 2, box.angle_deg);
      state.drag.anchor = { x: box.x_px + x, y: box.y_px + y };
    }
    if (!box) state.boxes.push(fresh);
    svg.setPointerCapture(event.pointerId);
    draw();
  };

  svg.onpointermove = (event) => {
    if (!state.drag) return;
    const [point, box, { kind, anchor, before }] = [pointOf(event), state.selected, state.drag];
    if (kind === "move") Object.assign(box, { x_px: before.x_px + point.x - anchor.x, y_px: before.y_px + point.y - anchor.y });
    else if (kind === "turn") box.angle_deg = (Math.atan2(point.y - box.y_px, point.x - box.x_px) * 180) / Math.PI;
    else stretch(box, anchor, point);
    // Corners that came from a table no longer fit a box that has been changed.
    box.corners_px = null;
    draw();
  };

  svg.onpointerup = svg.onpointercancel = () => {
    if (!state.drag) return;
    const [box, { kind, before }] = [state.selected, state.drag];
    state.drag = null;
    if (Math.min(box.width_px, box.height_px) < data.minSidePx) {
      if (kind === "draw") return remove();
      Object.assign(box, before);
    } else if (kind === "draw") {
      state.boxes = state.boxes.filter((other) => other === box || other.frame !== box.frame || other.level !== box.level);
      picker.value = data.nextLevels[box.level];
    }
    commit();
  };

  svg.onwheel = (event) => {
    event.preventDefault();
    const [point, [x, y, width, height]] = [pointOf(event), state.view];
    const scale = event.deltaY < 0 ? (width > 60 ? 0.85 : 1) : 1 / 0.85;
    const zoomed = [point.x - (point.x - x) * scale, point.y - (point.y - y) * scale, width * scale, height * scale];
    state.view = zoomed[2] < data.size[0] ? zoomed : [0, 0, ...data.size];
    draw();
  };

  svg.onkeydown = (event) => {
    if (!state.selected || state.drag) return;
    if (["Delete", "Backspace"].includes(event.key)) return remove();
    if (!NUDGES[event.key]) return;
    event.preventDefault();
    const [[x, y], box] = [NUDGES[event.key], state.selected];
    Object.assign(box, { x_px: box.x_px + x, y_px: box.y_px + y, corners_px: null });
    commit();
  };

  find(".remove").onclick = remove;
  find(".fit").onclick = () => {
    state.view = [0, 0, ...data.size];
    draw();
  };
  draw();
}
