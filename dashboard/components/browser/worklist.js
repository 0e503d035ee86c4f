// The worklist's rows. A click on one opens its study.

import { badgeElement } from "./badge.js";
import { finderIn, lastingState } from "./mount.js";

function rowElement(row, open) {
  const line = document.createElement("tr");
  const link = Object.assign(document.createElement("a"), { href: `result?study=${row.study}`, textContent: "Open" });
  const badges = row.badges.map((badge) => (badge ? badgeElement(badge) : ""));
  for (const cell of [String(row.study), ...row.texts, ...badges, row.why, link]) line.insertCell().append(cell);
  line.onclick = (event) => {
    // With these keys, the link opens a new tab.
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    open(row.study);
  };
  return line;
}

/** @param {import("./mount.js").Mount} mount */
export default function worklist({ data, parentElement, setStateValue }) {
  const state = lastingState(parentElement, { drawn: "", isPressed: false, rows: [] });
  /** @type {HTMLTableSectionElement} */
  const body = finderIn(parentElement)("tbody");
  // A state, unlike a trigger, is still there if a refresh overtakes the click.
  const open = (study) => setStateValue("opened", { study, click: Date.now() });

  function draw() {
    const content = JSON.stringify(state.rows);
    // Rows that are drawn again between press and release would lose the click, or give it to another study.
    if (state.isPressed || state.drawn === content) return;
    state.drawn = content;
    body.replaceChildren(...state.rows.map((row) => rowElement(row, open)));
  }

  function release() {
    state.isPressed = false;
    draw();
  }

  state.rows = data.rows;
  body.onpointerdown = () => Object.assign(state, { isPressed: true });
  for (const type of ["onclick", "onauxclick", "oncontextmenu", "onpointercancel", "onmouseleave"])
    body[type] = release;
  draw();
  // The viewer's code is fetched while the reader chooses.
  for (const scene of ["clip", "films", "scan"]) import(`./scenes/${scene}.js`);
}
