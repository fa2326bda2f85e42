// What each system keeps on `self`, with a box for each attribute.

import { byId, dot, icon, make, refill } from "./dom.js";
import { editor, sender } from "./editors.js";
import { systemColour } from "./format.js";
import { state } from "./state.js";

let boxes = new Map();

export function showAttributes(systems) {
  const names = Object.entries(systems).map(([system, attributes]) => [system, Object.keys(attributes)]);
  byId("attributes-heading").hidden = !names.length;
  refill(byId("attributes"), names, () => {
    boxes = new Map();
    return names.map(([system, attributes]) => {
      const colour = systemColour(state.catalogue.systems.indexOf(system));
      const summary = make("summary", {}, icon("twist"), dot(colour), make("span.clipped", {}, system));
      return make("details.cell", { open: true }, summary, ...attributes.map((name) => row(system, name)));
    });
  });
  for (const [[system, name], box] of boxes) box.show(systems[system][name].text, systems[system][name].locked);
}

function row(system, name) {
  const { problem, forget, send } = sender();
  const box = editor({ one_text: true }, `${system}.${name}`, (text) => send("attribute", { system, name, text }), forget);
  boxes.set([system, name], box);
  return make("div.field", {}, make("span.label.clipped", { title: name }, name), make("div.editor.live", {}, box.element), problem);
}
