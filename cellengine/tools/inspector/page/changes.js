// The list of changes that are in no file yet, each with the place to which it would be applied.

import { byId, make, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { select, state } from "./state.js";
import { writeLevel, writeValues } from "./writing.js";

/** By row: whether it is ticked, and its place. They outlast a new list, and are found by `keyOf`. */
let choices = new Map();
const keyOf = ({ entity, what, places }) => JSON.stringify([entity, what, places]);

export const isTuned = ({ entity, cell, field }) =>
  state.changes.rows.some((row) => row.entity === entity && row.field?.[0] === cell && row.field[1] === field);

export function applyValues() {
  const { revision, rows } = state.changes;
  const ticked = [...rows.keys()].filter((at) => choices.get(keyOf(rows[at])).ticked);
  writeValues({ revision, rows: ticked, places: ticked.map((at) => choices.get(keyOf(rows[at])).place) });
}

export function showChanges(changes) {
  const { rows, count } = (state.changes = changes);
  const fresh = (row) => ({ ticked: row.places.length > 0, place: row.place });
  choices = new Map(rows.map((row) => [keyOf(row), choices.get(keyOf(row)) ?? fresh(row)]));
  Object.assign(byId("unsaved"), { textContent: whole(count), hidden: !count });
  byId("no-changes").hidden = count > 0;
  const groups = Map.groupBy(rows, (row) => `${row.entity} ${row.who}`).values();
  byId("change-list").replaceChildren(...[...groups].map(group));
  showCount();
}

function showCount() {
  const ticked = [...choices.values()].filter((choice) => choice.ticked).length;
  byId("apply").disabled = !ticked;
  setText(byId("apply"), ticked ? `Apply ${counted(ticked, "value", "values")}…` : "Apply…");
}

function group(rows) {
  const { entity, who } = rows[0];
  const heading = make("button.who.clipped", { onclick: () => select(entity), disabled: !entity }, who);
  return make("div.changed", {}, heading, ...rows.map(line));
}

function line(row) {
  const choice = choices.get(keyOf(row));
  const tick = make("input", { type: "checkbox", checked: choice.ticked, disabled: !row.places.length });
  tick.onchange = () => {
    choice.ticked = tick.checked;
    showCount();
  };
  const values = row.was || row.now ? [`${row.was} → `, make("b", {}, row.now)] : [];
  const head = make("label", {}, tick, make("span", {}, row.what), make("output.clipped", { title: row.now }, ...values));
  return make("div.change", {}, head, destination(row, choice));
}

function destination({ places, refusal, in_level, placed, who, what, field }, choice) {
  if (!places.length) {
    const cause = field && !what.startsWith("node.") && !placed ? `Cannot be applied: ${refusal} ` : "";
    return make("p.faint", {}, in_level ? `${cause}Write level keeps it.` : `Cannot be applied: ${refusal}`);
  }
  const texts = places.map(({ file, reach }) => (reach ? `${file}, ${reach}` : file));
  if (texts.length === 1) return make("p.faint.clipped", { title: texts[0] }, texts[0]);
  const list = make("select", { ariaLabel: `Where ${what} of ${who} goes` }, ...texts.map((text) => make("option", {}, text)));
  list.selectedIndex = choice.place;
  list.onchange = () => (choice.place = list.selectedIndex);
  return list;
}

byId("apply").onclick = applyValues;
byId("write-level").onclick = writeLevel;
