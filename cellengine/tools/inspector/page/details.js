// The right-hand panel: the selected entity, and the resources.

import { cellList } from "./cells.js";
import { byId, dot, make, menu, refill, setText } from "./dom.js";
import { systemColour, title } from "./format.js";
import { command, select, state } from "./state.js";

const showCells = cellList(byId("cells"));
const showResourceCells = cellList(byId("resource-cells"));

export const namesOf = (kind) => {
  const { schema } = state.catalogue;
  return Object.keys(schema).filter((name) => schema[name].kind === kind).sort();
};

export function despawn() {
  if (state.selected) command("despawn", { entity: state.selected });
}

export function showEntity(entity, writes) {
  byId("nobody").hidden = Boolean(entity);
  byId("somebody").hidden = !entity;
  if (!entity) return showCells(0, {}, {});
  setText(byId("entity-name"), entity.name === `#${entity.id}` ? "Entity" : entity.name);
  setText(byId("entity-id"), `#${entity.id}`);
  setText(byId("made-from"), entity.made_from.length ? `from ${entity.made_from.join(" › ")}` : "");
  refill(byId("ancestors"), entity.ancestors.map((row) => [row.id, row.name]), () =>
    entity.ancestors.map((row) => make("button", { onclick: () => select(row.id) }, title(row))),
  );
  showCells(entity.id, entity.cells, { world: entity.world, writes });
  const absent = namesOf("cell").filter((name) => !Object.hasOwn(entity.cells, name));
  menu(byId("add-cell"), "Add a cell", absent.map((name) => [name, name]), (name) => command("add", { entity: entity.id, name }));
  const { systems } = state.catalogue;
  refill(byId("matches"), [entity.systems, systems], () =>
    entity.systems.length
      ? entity.systems.map((name) => make("span.chip", {}, dot(systemColour(systems.indexOf(name))), name))
      : [make("span.faint", {}, "None")],
  );
}

export function showResources(resources, writes) {
  byId("no-resources").hidden = Object.keys(resources).length > 0;
  showResourceCells(0, resources, { writes });
}

byId("despawn").onclick = despawn;
