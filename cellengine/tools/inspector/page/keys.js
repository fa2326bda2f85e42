// Keyboard shortcuts, and the dialog that lists them.

import { despawn } from "./details.js";
import { byId, make } from "./dom.js";
import { cancelDrag, goHome, toggleFollow, toggleOverlay, zoom } from "./picture.js";
import { command, retrace, select, state } from "./state.js";
import { changeSpeed, togglePause, travel } from "./transport.js";
import { saveWorld } from "./writing.js";

const help = byId("help");

const SHORTCUTS = [
  [[" "], "Pause, or resume from here", togglePause],
  [["."], "Step a tick", () => command("step")],
  [["s"], "Step one system", () => command("step_system")],
  [[","], "Go back a tick", () => travel(-1)],
  [["<", ">"], "Go 10 ticks back or on, through those that are kept", (at) => travel(at ? 10 : -10)],
  [["[", "]"], "Halve or double the speed", (at) => changeSpeed(at ? 2 : 0.5)],
  [["/"], "Search. The arrow keys then walk the tree", () => byId("search").select()],
  [["f"], "Follow the selection", toggleFollow],
  [["-", "+"], "Zoom", (at) => zoom(at ? 1.5 : 1 / 1.5)],
  [["0"], "Look through the game's cameras", goHome],
  [["1", "2", "3", "4", "5"], "Overlays", toggleOverlay],
  [["Delete"], "Despawn the selection", despawn],
  [["Escape"], "Abandon a drag, or select nothing", () => cancelDrag() || select(0)],
  [["Ctrl+Z"], "Undo", () => retrace("undo")],
  [["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", () => retrace("redo")],
  [["Ctrl+S"], "Save the world", saveWorld],
  [["?"], "This list", () => help.showModal()],
];

const keycap = (key) => make("kbd", {}, key === " " ? "Space" : key.length > 1 ? key : key.toUpperCase());
for (const [keys, meaning] of SHORTCUTS) {
  help.lastElementChild.append(make("dt", {}, ...keys.flatMap((key) => [" ", keycap(key)])), make("dd", {}, meaning));
}
byId("help-open").onclick = () => help.showModal();
help.onclick = () => help.close();

// A button that was clicked gives the focus up, so that Enter does not press it again.
addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());

// The first click of a double click may remove what was under the pointer. The second is not meant for
// whatever has moved into its place.
const CONTROLS = "button, summary, select, input, textarea";
let clicked = null;
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest(CONTROLS);
    if (event.detail <= 1) clicked = control;
    else if (control && (control !== clicked || control.matches(".danger"))) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

const TEXT = "textarea, input:not([type=range], [type=checkbox], [type=color])";
const MENU_KEYS = ["Enter", "ArrowUp", "ArrowDown"];

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) return `Ctrl+${shiftKey ? "Shift+" : ""}${key.toUpperCase()}`;
  return key === "=" ? "+" : key.length === 1 ? key.toLowerCase() : key;
}

/** A browser lets a key choose from a list that is closed, unseen. Here a key can only open it. */
function guardMenu(event) {
  const { target, key } = event;
  if (key === "Tab" || event.ctrlKey || event.metaKey || /^F\d/.test(key)) return;
  event.preventDefault();
  if (MENU_KEYS.includes(key)) target.showPicker();
}

addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("select")) {
    if (CSS.supports("selector(:open)") && target.matches(":open")) return;
    guardMenu(event);
  }
  if (event.key === "Enter" && target.matches("[type=checkbox]")) target.click();
  if (!state.status || document.body.dataset.state === "ended") return;
  const key = nameOf(event);
  // Text that has not been written yet has the browser's own undo.
  if (target.matches(TEXT) && key !== "Ctrl+S" && (!key.startsWith("Ctrl+") || target.matches(".dirty, #search"))) return;
  const [keys, , act] = SHORTCUTS.find(([each]) => each.includes(key)) ?? [];
  if (!act) return;
  event.preventDefault();
  if (target.matches(TEXT)) target.blur();
  act(keys.indexOf(key));
});
