// Asks the game for what is in sight, ten times a second, and hands each part to its panel.

import { showAttributes } from "./attributes.js";
import { applyValues, showChanges } from "./changes.js";
import { namesOf, showEntity, showResources } from "./details.js";
import { byId, menu, setText, splitter, tabs, toast } from "./dom.js";
import { dropDiscarded, FIGURES, figuresQuestion } from "./figures.js";
import "./keys.js";
import { ask, ended, poll } from "./link.js";
import { currentEye, showOverlayButtons } from "./picture.js";
import { change, command, onChange, select, state } from "./state.js";
import { showNotice, showStatus, showWaiting } from "./transport.js";
import { showFilter, showTree, treeQuestion, unfold } from "./tree.js";
import { saveWorld, writeLevel, writeSelection } from "./writing.js";

const IDLE_SECONDS = 2000;
const panels = {};
const showing = (place) => (name) => {
  panels[place] = name;
  change();
};
tabs(byId("dock"), showing("dock"));
const showSide = tabs(byId("side"), showing("side"));
document.querySelectorAll(".splitter").forEach(splitter);

function reviewValues() {
  showSide("changes");
  if (!byId("apply").disabled) applyValues();
}

const SAVES = [
  ["Apply tuned values…", reviewValues],
  ["Write the level…", writeLevel],
  ["Write the selection as a prefab…", writeSelection],
  ["Save the world…", saveWorld],
];
menu(byId("save"), "Save", SAVES, (choice) => choice());
byId("write-selection").onclick = writeSelection;

async function switchScene(name) {
  if (!(await command("scene", { name }))) return;
  change({ unfolding: true, selected: 0, watched: null, expanded: new Set() });
  if (name === state.catalogue.start) toast("That is the start scene, so the game has started anew.", "good");
}

async function spawn(name) {
  const made = await command("spawn", { name, eye: currentEye() });
  if (made) select(made.entity);
}

function showCatalogue(catalogue) {
  state.catalogue = catalogue;
  setText(byId("game"), catalogue.game);
  document.title = `${catalogue.game} · inspector`;
  showFilter(namesOf("cell"));
  showOverlayButtons(catalogue.overlays);
  const names = (...kinds) =>
    kinds.flatMap((kind) => catalogue.scenes.filter((each) => each.kind === kind)).map(({ name, kind }) => [name, name, kind]);
  menu(byId("scene"), "Switch scene", [...names("scene", "map", "prefab"), ["Start the game anew", null]], switchScene);
  menu(byId("spawn"), "Spawn", [["An empty entity", null], ...names("prefab", "scene", "map")], spawn);
}

async function look() {
  const { version, selected, watched, reveal } = state;
  const reloads = state.catalogue?.reloads ?? -1;
  // The list of changes is sent whenever it has changed, as its count is always in sight.
  const shown = Object.values(panels).filter((name) => name !== "changes");
  const question = { reloads, revision: state.changes.revision, selected, watched, tree: treeQuestion(), panels: shown };
  const late = setTimeout(showWaiting, IDLE_SECONDS);
  const seen = await ask("look", { ...question, ...figuresQuestion() }).finally(() => clearTimeout(late));
  if (seen.catalogue) showCatalogue(seen.catalogue);
  if (seen.changes) showChanges(seen.changes);
  showStatus((state.status = seen.status));
  dropDiscarded(seen.status.valid_from);
  for (const [name, show] of Object.entries(FIGURES)) if (name in seen) show(seen[name]);

  if (version === state.version) {
    Object.assign(state, { expanded: new Set(seen.expanded), reveal: false });
    if (seen.selected !== selected) select(0);
  }
  showTree(seen.tree, reveal);
  if (state.unfolding && version === state.version) unfold();
  const writes = watched === state.watched ? seen.writes : null;
  if ("entity" in seen) showEntity(seen.entity, writes);
  if ("resources" in seen) showResources(seen.resources, writes);
  if (seen.attributes) showAttributes(seen.attributes);
}

const period = () => (document.hidden ? 1000 : state.status?.paused ? 250 : 100);
onChange(poll(() => look().catch((failure) => toast(failure.message)), period));

let lastSelected = 0;
onChange(() => {
  const changed = state.selected !== lastSelected;
  lastSelected = state.selected;
  if (changed && state.selected) showSide("entity");
});

ended.then(([headline, detail]) => {
  document.body.dataset.state = "ended";
  setText(byId("state"), "Ended");
  byId("write").close();
  showNotice(`${headline}. This is the last that was seen of it.`, detail);
  for (const element of document.querySelectorAll(".live, #stage")) element.inert = true;
});
