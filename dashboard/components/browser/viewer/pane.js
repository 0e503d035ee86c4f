// One picture of the viewer: zooming, moving and windowing it, and handing other drags to its scene.

import { distance, zoomed } from "./geometry.js";
import { pointIn, unitOf } from "./svg.js";

/**
 * What a press of the left button leads to. A press that strays no further than a click does calls `click`.
 * @typedef {{move?: (point: number[]) => void, end?: () => void, click?: () => void}} Gesture
 */

const CLICK_PX = 4;
const PAN_SHARE = 0.1;
// One notch of a wheel. A touchpad sends many small turns instead.
const NOTCH = 100;
const RIGHT_BUTTON = 2;

export class Pane {
  #drag = null;
  #turned = 0;

  /**
   * `name` is what its view is kept under, and `home` is the view that fits it. A gesture with no `move` moves it.
   * @param {import("./viewer.js").Viewer} viewer
   * @param {SVGSVGElement} svg
   * @param {{name: () => string, home: () => number[], gestureAt?: (point: number[], target: any) => Gesture}} scene
   */
  constructor(viewer, svg, scene) {
    this.viewer = viewer;
    this.svg = svg;
    this.scene = scene;
    viewer.panes.push(this);
    svg.onpointerdown = (event) => this.#press(event);
    svg.onpointermove = (event) => this.#follow(event);
    svg.onpointerup = () => this.#release();
    svg.onpointercancel = () => this.#release();
    svg.oncontextmenu = (event) => event.preventDefault();
    svg.onwheel = (event) => this.#turn(event);
  }

  get view() {
    this.viewer.kept.views[this.scene.name()] ??= this.scene.home();
    return this.viewer.kept.views[this.scene.name()];
  }

  set view(view) {
    this.viewer.kept.views[this.scene.name()] = view;
  }

  /** Show its view, and give the size of a screen pixel in the picture's units. */
  show() {
    this.svg.setAttribute("viewBox", this.view.join(" "));
    return unitOf(this.svg);
  }

  zoom(notches, about = [0, 1].map((axis) => this.view[axis] + this.view[axis + 2] / 2)) {
    this.view = zoomed(this.view, this.scene.home(), about, notches);
  }

  shift(right, down) {
    const [left, top, ...size] = this.view;
    this.view = [left + right, top + down, ...size];
  }

  #press(event) {
    const from = pointIn(this.svg, event);
    const isPlain = event.button === 0 && !event.shiftKey;
    const gesture = (isPlain && this.scene.gestureAt?.(from, event.target)) || {};
    this.svg.setPointerCapture(event.pointerId);
    this.#drag = { from, gesture, button: event.button, press: [event.clientX, event.clientY], hasMoved: false };
    this.viewer.draw();
  }

  #follow(event) {
    const drag = this.#drag;
    if (!drag) return;
    drag.hasMoved ||= distance(drag.press, [event.clientX, event.clientY]) > CLICK_PX;
    if (!drag.hasMoved) return;
    const point = pointIn(this.svg, event);
    if (drag.button === RIGHT_BUTTON) this.viewer.grey.drag(event.movementX, event.movementY);
    else if (drag.gesture.move) drag.gesture.move(point);
    else this.shift(drag.from[0] - point[0], drag.from[1] - point[1]);
    this.viewer.draw();
  }

  #release() {
    const drag = this.#drag;
    this.#drag = null;
    if (drag?.hasMoved) drag.gesture.end?.();
    else drag?.gesture.click?.();
    this.viewer.draw();
  }

  #turn(event) {
    const { scroller, scene } = this.viewer;
    const isZoom = event.ctrlKey || event.metaKey;
    const pageCanScroll = !document.fullscreenElement && scroller.scrollHeight > scroller.clientHeight + 1;
    if (!isZoom && (pageCanScroll || !scene.step)) return;
    event.preventDefault();
    const notches = Math.max(-1, Math.min(1, event.deltaMode ? event.deltaY : (3 * event.deltaY) / NOTCH));
    if (isZoom) this.zoom(notches, pointIn(this.svg, event));
    else {
      this.#turned += notches;
      const steps = Math.trunc(this.#turned);
      this.#turned -= steps;
      if (steps) scene.step(steps);
    }
    this.viewer.draw();
  }
}

/**
 * Make the commands that zoom and move all of a viewer's pictures.
 * @param {import("./viewer.js").Viewer} viewer
 */
export function paneCommands(viewer) {
  const onEach = (act) => () => viewer.panes.forEach(act);
  const directions = { Left: [-1, 0], Right: [1, 0], Up: [0, -1], Down: [0, 1] };
  const fit = () => Object.assign(viewer, { finding: null }).panes.map((pane) => Object.assign(pane, { view: null }));
  return [
    { label: "Zoom in", sign: "+", key: "+", place: "view", run: onEach((pane) => pane.zoom(-2)) },
    { label: "Zoom out", sign: "−", key: "-", place: "view", run: onEach((pane) => pane.zoom(2)) },
    { label: "Fit", key: "0", place: "view", run: fit },
    ...Object.entries(directions).map(([name, [right, down]]) => ({
      label: `Look further ${name.toLowerCase()}`,
      key: `Shift+Arrow${name}`,
      run: onEach((pane) => pane.shift(right * PAN_SHARE * pane.view[2], down * PAN_SHARE * pane.view[3])),
    })),
  ];
}
