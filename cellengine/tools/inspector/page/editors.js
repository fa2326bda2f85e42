// The boxes in which a field's text is shown and changed, one kind for each type.

import { icon, make, toast } from "./dom.js";
import { ask } from "./link.js";
import { change, select, state } from "./state.js";

/**
 * `send(what, given)` asks for an edit, and resolves with whether it was made. A refusal goes into `problem`,
 * which belongs beside the box, until `forget()`. `stays()` says whether the box is going to stay on show.
 */
export function sender(stays = () => true) {
  const problem = make("p.problem", { role: "alert", hidden: true });
  const forget = () => (problem.hidden = true);
  const send = async (what, given) => {
    try {
      await ask(what, given);
      forget();
      return true;
    } catch (failure) {
      Object.assign(problem, { textContent: failure.message, hidden: false });
      // A box also writes when it loses the focus, which may be to another entity, tab or part of the list.
      if (stays() && problem.checkVisibility() && problem.parentElement.matches(":focus-within")) {
        problem.scrollIntoView({ block: "nearest" });
      } else toast(failure.message);
      return false;
    } finally {
      change({ actions: state.actions + 1 });
    }
  };
  return { problem, forget, send };
}

/**
 * `{element, show(text, locked)}` for one box. `send(text, join)` resolves with whether the engine took the
 * text; with `join` it is undone together with the last. `forget()` is called when the user abandons what was typed.
 */
export function editor(spec, label, send, forget) {
  if (spec.one_text || spec.type === "str") return typed(make("textarea", { rows: 1, ariaLabel: label }), send, forget);
  if (spec.type === "bool") return checkbox(label, send);
  if (spec.type === "enum") return choice(spec.values, label, send);
  const box = typed(make("input", { ariaLabel: label, autocomplete: "off" }), send, forget, stepOf(spec.type));
  if (spec.type === "color") return withSwatch(box, label, send);
  return spec.type === "entity" ? withLink(box, label) : box;
}

/** What the arrow keys do to a number: 1, or 10 with Shift, or for a float 0.1 with Alt. */
function stepOf(type) {
  if (/^[iu]\d/.test(type)) {
    return (text, by) => (/^-?\d+$/.test(text) ? String(BigInt(text) + BigInt(Math.trunc(by))) : text);
  }
  if (!/^f\d/.test(type)) return null;
  return (text, by) => (Number.isFinite(+text) ? String(+(+text + by).toPrecision(15)) : text);
}

/** The game's value is never put into a box that has the focus, or that holds text not yet taken. */
function typed(input, send, forget, step) {
  let [latest, dirty, sent] = ["", false, null];
  input.spellcheck = false;
  const mark = (value) => input.classList.toggle("dirty", (dirty = value));
  const commit = async (join = false) => {
    if (!dirty || sent === input.value) return;
    const text = (sent = input.value);
    const taken = await send(text, join);
    input.ariaInvalid = !taken;
    if (taken && input.value === text) mark(false);
  };
  input.oninput = () => {
    sent = null;
    mark(true);
  };
  input.onblur = () => input.isConnected && document.hasFocus() && commit();
  input.onkeydown = (event) => {
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Enter" && !event.shiftKey) {
      sent = null;
      commit().then(() => dirty || input.blur());
    } else if (event.key === "Escape") {
      mark(false);
      Object.assign(input, { value: latest, ariaInvalid: false }).blur();
      forget();
    } else if (direction && step && !input.readOnly) {
      input.value = step(input.value, direction * (event.shiftKey ? 10 : event.altKey ? 0.1 : 1));
      input.oninput();
      commit(event.repeat);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const show = (text, locked) => {
    latest = text;
    input.readOnly = locked;
    if (!dirty && document.activeElement !== input && input.value !== text) input.value = text;
  };
  return { element: input, show };
}

function checkbox(label, send) {
  const input = make("input", { type: "checkbox", ariaLabel: label, onchange: () => send(String(input.checked)) });
  return { element: input, show: (text, disabled) => Object.assign(input, { checked: text === "true", disabled }) };
}

function choice(values, label, send) {
  const list = make("select", { ariaLabel: label }, ...values.map((value) => make("option", { value }, value)));
  list.onchange = () => send(list.value).then(() => list.blur());
  const show = (text, locked) => {
    list.disabled = locked;
    if (document.activeElement !== list) list.value = text;
  };
  return { element: list, show };
}

function withSwatch(box, label, send) {
  let [alpha, picking] = ["", false];
  const swatch = make("input", { type: "color", ariaLabel: `Pick ${label}` });
  swatch.oninput = () => {
    send(swatch.value + alpha, picking);
    picking = true;
  };
  swatch.onblur = () => (picking = false);
  swatch.onchange = () => swatch.blur();
  const show = (text, locked) => {
    alpha = text.slice(7);
    swatch.disabled = locked;
    if (document.activeElement !== swatch) swatch.value = text.slice(0, 7);
    box.show(text, locked);
  };
  return { element: make("div.editor", {}, swatch, box.element), show };
}

function withLink(box, label) {
  const link = make("button.quiet", { title: `Select ${label}` }, icon("go"));
  box.element.placeholder = "none";
  const show = (text, locked) => {
    Object.assign(link, { disabled: text === "0", onclick: () => select(Number(text)) });
    box.show(text === "0" ? "" : text, locked);
  };
  return { element: make("div.editor", {}, box.element, link), show };
}
