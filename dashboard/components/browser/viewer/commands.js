// Everything that a reader can do is a command. Its button, its key and its line in the list of keys follow from that.

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {() => unknown} run
 * @property {string} [key] Such as "F", "ArrowLeft" or "Ctrl+Z".
 * @property {string} [place] Where its button goes. Without a place it has none.
 * @property {string} [sign] What its button shows, if not the label.
 * @property {() => boolean} [when] Whether it is offered.
 * @property {() => boolean} [isOn] Whether its button shows as pressed.
 */

const WITH_THE_POINTER = [
  ["Drag", "Move the picture"],
  ["Ctrl+wheel, or pinch", "Zoom"],
  ["Wheel", "Step through, unless the page can scroll"],
  ["Right drag", "Set the window and the level"],
];
const KEY_NAMES = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  PageUp: "Page Up",
  PageDown: "Page Down",
};

/**
 * Name the key of an event as commands do.
 * @param {{key: string, ctrlKey?: boolean, metaKey?: boolean, shiftKey?: boolean}} event
 */
export function keyOf({ key, ctrlKey, metaKey, shiftKey }) {
  const name = { " ": "Space", "=": "+", Backspace: "Delete" }[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey && key.length > 1 ? "Shift+" : ""}${name}`;
}

/** @param {string} key */
function spelt(key) {
  return key.replace(/\w+$/, (name) => KEY_NAMES[name] ?? name);
}

/** @param {Command} command */
function isOffered(command) {
  return command.when ? command.when() : true;
}

/**
 * Give the commands their buttons and keys. Of two with one key, the first that is offered runs.
 * @param {import("./viewer.js").Viewer} viewer
 * @param {Command[]} others
 */
export function addCommands(viewer, others) {
  const list = viewer.find(".keys");
  const commands = [...others, { label: "Keys", key: "?", place: "view", isOn: () => !list.hidden, run: toggleList }];
  const buttons = new Map(commands.filter(({ place }) => place).map((command) => [command, addButton(command)]));

  function run(command) {
    if (isOffered(command)) command.run();
    viewer.draw();
  }

  function addButton(command) {
    const button = viewer.find(`[data-place=${command.place}]`).appendChild(document.createElement("button"));
    button.title = command.key ? `${command.label} (${spelt(command.key)})` : "";
    button.onclick = () => run(command);
    return button;
  }

  function toggleList() {
    const keyed = commands.filter((command) => command.key && (command.place === "tools" || isOffered(command)));
    const lines = [...keyed.map(({ key, label }) => [spelt(key), label]), ...WITH_THE_POINTER];
    const cell = (text, column) => Object.assign(document.createElement(column ? "dd" : "dt"), { textContent: text });
    list.replaceChildren(...lines.flatMap((line) => line.map(cell)));
    list.hidden = !list.hidden;
  }

  function takeKey(event) {
    const [target] = event.composedPath();
    const key = keyOf(event);
    const isTyping = target.matches("input, textarea, select");
    const isOurs = viewer.root.contains(target);
    // Streamlit cannot see that a field of ours has the focus, and would take a letter for a shortcut of its own.
    if (isTyping && isOurs) event.stopPropagation();
    if (isTyping && !(isOurs && key === "Ctrl+Enter")) return;
    if (event.altKey || document.querySelector("[role=dialog], [role=menu]")) return;
    if (key === "Space" && target.matches("button, a")) return;
    const command = commands.find((one) => one.key === key && isOffered(one));
    if (!command) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down may step or zoom, but must not sign or correct again and again.
    if (!event.repeat || !command.place || command.place === "scene") run(command);
  }

  /** After a click or a choice, the keys go to the viewer and not to that control. */
  function takeFocusBack(event) {
    const isByPointer = event.type === "click" && event.detail > 0 && event.target.closest("button");
    if (isByPointer || (event.type === "change" && event.target.matches("select"))) viewer.root.focus();
  }

  const listening = { signal: viewer.signal };
  addEventListener("keydown", takeKey, { ...listening, capture: true });
  for (const type of ["click", "change"]) viewer.root.addEventListener(type, takeFocusBack, listening);
  return {
    draw() {
      for (const [command, button] of buttons) {
        const text = command.sign ?? command.label;
        // A text that is replaced between press and release would lose the click.
        if (button.textContent !== text) button.textContent = text;
        if (command.sign) button.setAttribute("aria-label", command.label);
        if (command.isOn) button.setAttribute("aria-pressed", command.isOn());
        button.hidden = !isOffered(command);
      }
    },
  };
}
