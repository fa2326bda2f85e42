// A list of cells with their fields, for an entity or for the resources. Elements last as long as their cell.

import { isTuned } from "./changes.js";
import { dot, icon, make, refill, setText } from "./dom.js";
import { editor, sender } from "./editors.js";
import { cellColour, systemColour, whole } from "./format.js";
import { change, command, state } from "./state.js";

const folded = new Set();
const FIRST = ["transform"];

/** Returns `show(entity, cells, {world, writes})`. The entity of resources is 0. */
export function cellList(holder) {
  let cards = new Map();
  return (entity, cells, extras) => {
    const before = cards;
    const names = Object.keys(cells).sort((a, b) => FIRST.includes(b) - FIRST.includes(a));
    cards = new Map();
    for (const name of names) {
      const cell = state.catalogue.schema[name];
      const key = JSON.stringify([entity, name, cell]);
      cards.set(key, before.get(key) ?? card(entity, name, cell));
    }
    for (const [key, each] of before) if (!cards.has(key)) each.element.remove();
    [...cards.values()].forEach((each, at) => {
      if (holder.children[at] !== each.element) holder.insertBefore(each.element, holder.children[at] ?? null);
      each.show(cells[names[at]], extras);
    });
  };
}

function card(entity, name, cell) {
  const placed = entity !== 0 && name === "transform";
  const fields = Object.entries(cell.fields).map(([field, spec]) => fieldRow({ entity, cell: name, field }, spec, placed));
  const summary = make("summary", { title: cell.doc }, icon("twist"), dot(cellColour(name)), make("span.clipped", {}, name));
  if (entity) {
    const onclick = (event) => {
      event.preventDefault();
      command("remove", { entity, name });
    };
    summary.append(make("button.quiet.danger.live", { title: `Remove ${name}`, onclick }, icon("cross")));
  }
  const element = make(placed ? "details.cell.placed" : "details.cell", { open: !folded.has(name) }, summary);
  element.ontoggle = () => (element.open ? folded.delete(name) : folded.add(name));
  if (placed) element.append(make("div.columns", {}, ...["", "local", "world"].map((text) => make("span", {}, text))));
  element.append(...fields.map((field) => field.element));
  return { element, show: (values, extras) => fields.forEach((field) => field.show(values, extras)) };
}

function describe(spec) {
  const shape = spec.shape.length ? `[${spec.shape.join(", ")}]` : "";
  const limits = ["min", "max"].filter((key) => spec[key] !== null).map((key) => `${key} ${spec[key]}`);
  const type = spec.of ? `list of up to ${spec.capacity} ${spec.of}` : spec.type;
  return [type + shape, ...limits, ...(spec.transient ? ["transient"] : [])].join(", ");
}

function fieldRow(name, spec, placed) {
  const path = `${name.cell}.${name.field}`;
  const isWatched = () => JSON.stringify(state.watched) === JSON.stringify(name);
  const label = make("button.label.clipped", {}, name.field);
  label.title = [`${path}: ${describe(spec)}`, spec.doc, "Click to see which systems write it."].filter(Boolean).join("\n");
  label.onclick = () => change({ watched: isWatched() ? null : { ...name, entity: name.entity && state.selected } });

  const { problem, forget, send: write } = sender(() => !name.entity || name.entity === state.selected);
  const send = (box) => (text, join = false) => write("edit", { ...name, box, text, join });
  const count = spec.one_text ? 1 : spec.shape.reduce((a, b) => a * b, 1);
  const boxes = Array.from({ length: count }, (_, at) => editor(spec, count > 1 ? `${path}[${at}]` : path, send(at), forget));
  const holder = make(count > 1 ? "div.editor.several.live" : "div.editor.live", {}, ...boxes.map((box) => box.element));
  const wide = ["str", "enum", "color", "entity", "i64", "u64", "f64"].includes(spec.type);
  holder.style.setProperty("--across", Math.min(spec.shape.at(-1) ?? 1, wide ? 2 : 4));

  const world = make("output.world.clipped", { ariaLabel: `world ${name.field}`, ariaLive: "off", hidden: !placed });
  const history = make("div.writes", { hidden: true });
  const show = (values, extras) => {
    const { texts, cut } = values[name.field];
    boxes.forEach((box, at) => box.show(texts[at], cut || !spec.editable));
    holder.title = cut ? "This is too long to show whole, so it cannot be edited here." : "";
    if (placed) setText(world, extras.world[name.field] ?? "");
    label.ariaPressed = isWatched();
    label.classList.toggle("tuned", isTuned(name));
    history.hidden = !(isWatched() && extras.writes);
    if (!history.hidden) refill(history, extras.writes, () => writeLines(extras.writes));
  };
  return { element: make("div.field", {}, label, holder, world, problem, history), show };
}

function writeLines({ tick, known, writes }) {
  if (!known) return [make("p.faint", {}, "Its writes are known from the next tick on.")];
  const heading = `${writes.length ? "Written" : "Not changed"} in tick ${whole(tick)}`;
  const lines = writes.map(({ system, from, to }) => {
    const colour = systemColour(state.catalogue.systems.indexOf(system));
    return make("div.write", {}, dot(colour), system, make("output", { ariaLive: "off" }, `${from} → `, make("b", {}, to)));
  });
  return [make("p.faint", {}, heading), ...lines];
}
