// The reader's notes and signature, under the findings.

const KEEP_NOTES_AFTER_MS = 1500;
// The second click of a double click must not sign the study that the first one opened.
const TOO_SOON_MS = 700;

/** @param {import("./viewer.js").Viewer} viewer */
export function addSignOff(viewer) {
  const { find } = viewer;
  const notes = find(".sign-off textarea");
  const name = find(".signer input");
  const maySign = () => viewer.data.signOff.maySign;
  let timer = 0;
  let isArmed = false;

  function keepDraft() {
    clearTimeout(timer);
    viewer.mount.setStateValue("draft", { notes: notes.value, name: name.value });
  }

  function sign(goesOn) {
    // What is signed is what is on the screen, so a correction must show first.
    if (!isArmed || viewer.unsaved.length) return;
    clearTimeout(timer);
    viewer.send({ sign: { notes: notes.value, name: name.value, goesOn } });
  }

  notes.value = viewer.data.signOff.notes;
  name.value = viewer.data.signOff.name ?? "";
  for (const field of [notes, name]) field.onchange = keepDraft;
  notes.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(keepDraft, KEEP_NOTES_AFTER_MS);
  };
  const arming = setTimeout(() => {
    isArmed = true;
    viewer.draw();
  }, TOO_SOON_MS);
  viewer.signal.addEventListener("abort", () => [timer, arming].map(clearTimeout));
  return {
    commands: [
      { label: "Sign and next", key: "Ctrl+Enter", place: "sign", when: maySign, run: () => sign(true) },
      { label: "Sign", place: "sign", when: maySign, run: () => sign(false) },
    ],

    draw() {
      const { standing, name: signer, notes: draft } = viewer.data.signOff;
      // The notes of a signed run do not start its amendment's.
      if (standing) notes.value = draft;
      find(".standing").textContent = standing;
      find(".standing").hidden = !standing;
      notes.hidden = !maySign();
      find(".signer").hidden = !maySign() || signer === null;
      for (const button of find("[data-place=sign]").children) button.disabled = !isArmed || viewer.unsaved.length > 0;
    },
  };
}
