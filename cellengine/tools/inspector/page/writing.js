// The dialog through which every file is written. It first shows what would change.

import { byId, make, setText, toast } from "./dom.js";
import { ask } from "./link.js";
import { change, state } from "./state.js";

const [dialog, name, button] = ["write", "write-name", "write-go"].map(byId);
const TYPING = 250;
let request = null;
let version = 0;
let timer;

export const writeValues = (chosen) =>
  open({ what: "values", ...chosen }, "Apply tuned values", "Only the values that you set are written.", "Apply");

export const writeLevel = () =>
  open(
    { what: "level", name: "" },
    "Write the level",
    "The scene's prefab gets what you have placed, moved, tuned and removed. What the game has changed or spawned is left out.",
  );

export function writeSelection() {
  if (!state.selected) return toast("Select an entity first.");
  const suggested = byId("entity-name").textContent.replace(/[^\p{L}\p{N}_-]+/gu, "");
  const about = "The selected entity and all below it, with the values that they have now.";
  open({ what: "selection", entity: state.selected, name: suggested }, "Write as a prefab", about);
}

export const saveWorld = () =>
  open({ what: "world", name: "inspector" }, "Save the world", "Everything, as it is now. Go on from it with --load.", "Save");

function open(given, title, about, verb = "Write") {
  request = given;
  setText(byId("write-title"), title);
  setText(byId("write-about"), about);
  setText(button, verb);
  name.value = given.name ?? "";
  name.parentElement.hidden = !("name" in given);
  show([make("p.faint", {}, "Checking…")], false);
  dialog.showModal();
  name.select();
  preview();
}

const send = (preview) => ask("write", { ...request, name: name.value, preview });

async function preview() {
  const asked = ++version;
  try {
    const result = await send(true);
    if (asked !== version) return;
    if (!name.value && result.name) Object.assign(name, { value: result.name }).select();
    const notes = result.notes.map((text) => make("p.note", {}, text));
    const nothing = [make("p.faint", {}, "The files say this already.")];
    show([...notes, ...(result.files.length ? result.files.map(file) : nothing)], true);
    if (name.parentElement.hidden) button.focus();
  } catch (failure) {
    if (asked === version) refuse(failure);
  }
}

function file({ path, diff, new: isNew }) {
  const kinds = { "+": "div.added", "-": "div.removed", "@": "div.gap" };
  const lines = diff.map((text) => make(kinds[text[0]] ?? "div", {}, text[0] === "@" ? "" : text));
  const heading = make("h3", {}, path, make("span.faint", {}, isNew ? " new" : ""));
  return make("section", {}, heading, ...(lines.length ? [make("pre", {}, ...lines)] : []));
}

function show(children, possible) {
  byId("write-preview").replaceChildren(...children);
  button.disabled = !possible;
}

const refuse = (failure) => show([make("p.problem", { role: "alert" }, failure.message)], false);

/** Nothing is written that has not been on show. */
async function write() {
  if (button.disabled) return;
  button.disabled = true;
  try {
    const { files, backups, effect } = await send(false);
    dialog.close();
    const kept = backups.length ? `\nWhat was there is kept as ${backups.join(", ")}` : "";
    toast(files.length ? `Wrote ${files.map(({ path }) => path).join(", ")}${kept}\n${effect}`.trim() : "Nothing had to change.", "good");
  } catch (failure) {
    refuse(failure);
  }
  change({ actions: state.actions + 1 });
}

name.oninput = () => {
  version++;
  button.disabled = true;
  clearTimeout(timer);
  timer = setTimeout(preview, TYPING);
};
name.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  write();
};
button.onclick = write;
byId("write-cancel").onclick = () => dialog.close();
