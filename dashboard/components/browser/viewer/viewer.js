// The one viewer of clips, films and scans. A scene draws the pictures, and everything round them is here.

import { finderIn } from "../mount.js";
import { addCommands } from "./commands.js";
import { addFindings } from "./findings.js";
import { addGreyWindow } from "./grey_window.js";
import { paneCommands } from "./pane.js";
import { addSignOff } from "./sign_off.js";

/**
 * What a kind of study puts into the viewer.
 * @typedef {object} Scene
 * @property {() => void} draw
 * @property {import("./commands.js").Command[]} commands
 * @property {() => string} [hint] What the reader can do just now, or should know of this picture.
 * @property {() => void} [update] New data has come.
 * @property {(count: number) => void} [step] Go on by so many frames, films or slices.
 * @property {(line: {levels: string[], frame: number | null}) => void} [jumpTo] Show where a finding is.
 * @property {() => object | null} [confirmation] The correction that confirms the names, while they are uncertain.
 * @property {import("./grey_window.js").Greys} [greys]
 */

const MIN_HEIGHT_PX = 460;
const BOTTOM_MARGIN_PX = 10;
/** @type {WeakMap<ShadowRoot, Viewer>} */
const viewers = new WeakMap();
// How the reader has set up the open study. It outlasts a correction, and a visit to the marking page.
let kept = {
  study: null,
  views: {},
  frame: 0,
  grey: null,
  isInverted: false,
  showsMarks: true,
  isCorrecting: false,
  heightMm: null,
};
const UNTOUCHED = structuredClone(kept);

export class Viewer {
  /** @type {import("./pane.js").Pane[]} */
  panes = [];
  /** The tool in the reader's hand, the points that it has gathered, and the vertebra that is selected. */
  tool = null;
  points = [];
  selected = null;
  /** The finding that the reader is looking at. */
  finding = null;
  #actions = [];
  #stopper = new AbortController();

  /**
   * @param {import("../mount.js").Mount} mount
   * @param {(viewer: Viewer) => Scene} makeScene
   */
  constructor(mount, makeScene) {
    if (kept.study !== mount.data.study) kept = { ...structuredClone(UNTOUCHED), study: mount.data.study };
    this.kept = kept;
    this.mount = mount;
    this.find = finderIn(mount.parentElement);
    this.root = this.find(".viewer");
    this.signal = this.#stopper.signal;
    this.scene = makeScene(this);
    this.grey = addGreyWindow(this);
    const panels = this.data.findings ? [addFindings(this), addSignOff(this)] : [];
    const commands = [this.scene, this.grey, ...panels].flatMap((/** @type {any} */ part) => part.commands);
    this.parts = [this.grey, ...panels, addCommands(this, [...commands, ...paneCommands(this), ...this.#commands()])];
    this.#keepFilling();
  }

  get data() {
    return this.mount.data;
  }

  /** Whether corrections are being made, and can be taken just now. */
  get isCorrecting() {
    const isRenaming = this.unsaved.some(({ correction }) => !correction?.corners && !correction?.move);
    return this.data.mayEdit && this.kept.isCorrecting && !this.data.isBusy && !isRenaming;
  }

  /** The reader's actions that the results on the screen do not hold yet. */
  get unsaved() {
    return this.#actions;
  }

  /** @param {import("../mount.js").Mount} mount */
  update(mount) {
    this.mount = mount;
    if (!this.data.isBusy) this.#actions = this.#actions.filter(({ id }) => !this.data.taken?.includes(id));
    this.scene.update?.();
    this.#fillWindow();
    this.draw();
  }

  draw() {
    if (!this.root.offsetWidth) return;
    this.root.classList.toggle("has-tool", Boolean(this.tool));
    // Where there are no findings, marking is all that the reader has come for.
    this.find(".tools").hidden = Boolean(this.data.findings) && !(this.data.mayEdit && this.kept.isCorrecting);
    for (const part of this.parts) part.draw();
    this.drawScene();
  }

  /** Draw the pictures alone, as each frame of a clip that plays does. */
  drawScene() {
    this.scene.draw();
    this.find(".hint").textContent = this.scene.hint?.() ?? "";
  }

  /** Take a tool up, or put it down. */
  takeTool(tool) {
    Object.assign(this, { tool: this.tool === tool ? null : tool, points: [], selected: null });
  }

  /** Make the command that takes up a tool for corrections. */
  toolCommand(tool, label, key, isOffered = () => true) {
    const when = () => this.isCorrecting && isOffered();
    return { label, key, place: "tools", when, isOn: () => this.tool === tool, run: () => this.takeTool(tool) };
  }

  /** Ask the page to act. All that it has not taken goes each time, so that none is lost behind another. */
  send(action) {
    this.#actions = [...this.#actions, { id: `${Date.now()}-${Math.random()}`, run: this.data.run, ...action }];
    this.mount.setStateValue("actions", this.#actions);
    this.takeTool(null);
    this.draw();
  }

  correct(correction) {
    this.send({ correction });
  }

  stop() {
    this.#stopper.abort();
  }

  #commands() {
    const toggle = (name) => ({ isOn: () => kept[name], run: () => Object.assign(kept, { [name]: !kept[name] }) });
    const mayAct = () => this.data.mayEdit && !this.data.isBusy;
    const step = (count) => ({ when: () => Boolean(this.scene.step), run: () => this.scene.step(count) });
    return [
      { label: "Marks", key: "M", place: "view", ...toggle("showsMarks") },
      {
        label: "Full screen",
        key: "F",
        place: "view",
        run: () => (document.fullscreenElement ? document.exitFullscreen() : this.root.requestFullscreen()),
      },
      { label: "Back a frame, film or slice", key: "ArrowLeft", ...step(-1) },
      { label: "On a frame, film or slice", key: "ArrowRight", ...step(1) },
      {
        label: "The names are right",
        key: "Y",
        place: "work",
        when: () => mayAct() && !this.unsaved.length && Boolean(this.scene.confirmation?.()),
        run: () => this.correct(this.scene.confirmation()),
      },
      {
        label: "Undo",
        key: "Ctrl+Z",
        place: "work",
        when: () => mayAct() && this.data.mayUndo,
        run: () => this.unsaved.length || this.send({ undo: true }),
      },
      {
        label: "Correct",
        key: "C",
        place: "work",
        when: () => this.data.mayEdit,
        isOn: () => kept.isCorrecting,
        run: () => {
          Object.assign(kept, { isCorrecting: !kept.isCorrecting, showsMarks: true });
          this.takeTool(null);
        },
      },
      {
        label: "Put the tool down",
        key: "Escape",
        when: () => Boolean(this.tool || this.selected),
        run: () => this.takeTool(null),
      },
    ];
  }

  /** Take the rest of the window's height, whatever the page has put above. */
  #fillWindow() {
    const top = this.root.getBoundingClientRect().top + this.scroller.scrollTop;
    if (document.fullscreenElement) return;
    this.root.style.height = `${Math.floor(Math.max(MIN_HEIGHT_PX, innerHeight - top - BOTTOM_MARGIN_PX))}px`;
  }

  /** The part of Streamlit's page that scrolls. */
  get scroller() {
    return document.querySelector(".stMain");
  }

  #keepFilling() {
    const resizing = new ResizeObserver(() =>
      requestAnimationFrame(() => {
        if (this.signal.aborted) return;
        this.#fillWindow();
        this.draw();
      }),
    );
    for (const element of [this.root, this.scroller, this.scroller.firstElementChild]) resizing.observe(element);
    this.signal.addEventListener("abort", () => resizing.disconnect());
  }
}

/**
 * Make the component that shows a scene. Streamlit calls it at every rerun, and the viewer is made only once.
 * @param {(viewer: Viewer) => Scene} makeScene
 */
export function viewerOf(makeScene) {
  return (/** @type {import("../mount.js").Mount} */ mount) => {
    const root = mount.parentElement;
    if (viewers.get(root)?.signal.aborted !== false) viewers.set(root, new Viewer(mount, makeScene));
    viewers.get(root).update(mount);
    return () => viewers.get(root).stop();
  };
}
