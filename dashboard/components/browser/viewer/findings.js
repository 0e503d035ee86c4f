// The one-line impression above the picture, and the findings beside it. A click on one shows its place.

import { badgeElement } from "../badge.js";

function textElement(name, text, fields = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, fields);
}

/** @param {import("./viewer.js").Viewer} viewer */
export function addFindings(viewer) {
  const { find } = viewer;
  let drawn = "";

  /** Show a finding's place, or on a second click the whole picture again. */
  function choose(line) {
    viewer.finding = line === viewer.finding ? null : line;
    for (const pane of viewer.panes) pane.view = null;
    if (viewer.finding) viewer.scene.jumpTo?.(line);
  }

  function chooseNext(count) {
    const place = lines.indexOf(viewer.finding);
    const next = place < 0 && count < 0 ? lines.length - 1 : (place + count + lines.length) % lines.length;
    choose(lines[next]);
    find(".findings ul").children[next].scrollIntoView({ block: "nearest" });
  }

  function lineElement(line) {
    const item = document.createElement("li");
    const button = item.appendChild(document.createElement("button"));
    button.append(badgeElement(line.badge), ` ${line.sentence}`, textElement("small", line.detail));
    button.onclick = () => {
      choose(line);
      viewer.draw();
    };
    return item;
  }

  let lines = [];

  function fill({ whose, badge, headline, refusals, warnings, remark, lines: fresh }) {
    const looksAt = viewer.finding;
    lines = fresh;
    viewer.finding = lines.find((line) => looksAt && String(line.levels) === String(looksAt.levels)) ?? null;
    find(".whose").textContent = whose;
    badgeElement(badge, find(".headline .badge"));
    find(".headline strong").textContent = headline;
    find(".alerts").replaceChildren(
      ...refusals.map((text) => textElement("p", text, { role: "alert" })),
      ...warnings.map((text) => textElement("p", text)),
    );
    find(".findings ul").replaceChildren(...lines.map(lineElement));
    find(".remark").textContent = remark;
    if (refusals.length) find(".findings").scrollTop = 0;
  }

  for (const part of [".headline", "aside"]) find(part).hidden = false;
  return {
    commands: [
      { label: "Next finding", key: "ArrowDown", when: () => lines.length > 0, run: () => chooseNext(1) },
      { label: "Previous finding", key: "ArrowUp", when: () => lines.length > 0, run: () => chooseNext(-1) },
    ],

    draw() {
      const { findings, isBusy, status } = viewer.data;
      const content = JSON.stringify(findings);
      if (content !== drawn) fill(findings);
      drawn = content;
      viewer.root.classList.toggle("outdated", isBusy);
      find(".status").textContent = viewer.unsaved.length && !isBusy ? "Saving…" : status;
      viewer.root.querySelectorAll(".findings button").forEach((button, number) => {
        button.setAttribute("aria-pressed", lines[number] === viewer.finding);
      });
    },
  };
}
