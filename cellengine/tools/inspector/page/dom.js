// Builds and updates elements. Whatever comes from the game goes in as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** `make("span.a.b", {title}, ...children)`. Strings among the children become text. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#i-${name}`);
  return svg;
}

export function dot(colour) {
  const element = make("span.dot");
  element.style.setProperty("--tint", colour);
  return element;
}

/** Leaves equal text alone, so that what the user has selected of it stays selected. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

const built = new WeakMap();

/** Replaces the children with those that `build` returns, unless `data` is what it was last time. */
export function refill(element, data, build) {
  const key = JSON.stringify(data);
  if (built.get(element) === key) return;
  built.set(element, key);
  element.replaceChildren(...build());
}

/** Makes a select act as a menu, which always shows `label`. Each choice is `[text, value, group]`. */
export function menu(select, label, choices, choose) {
  refill(select, choices, () => [
    make("option", { hidden: true }, label),
    ...[...Map.groupBy(choices, ([, , group]) => group)].flatMap(([group, members]) => {
      const options = members.map(([text]) => make("option", {}, text));
      return group ? [make("optgroup", { label: `${group}s` }, ...options)] : options;
    }),
  ]);
  select.disabled = choices.length === 0;
  select.onchange = () => {
    const [, value] = choices[select.selectedIndex - 1];
    select.selectedIndex = 0;
    select.blur();
    choose(value);
  };
}

/** Returns what shows the tab of a name. `changed` hears of each. */
export function tabs(section, changed) {
  const buttons = [...section.querySelectorAll("[role=tab]")];
  const show = (name) => {
    for (const button of buttons) {
      button.ariaSelected = button.dataset.tab === name;
      byId(button.dataset.tab).hidden = button.dataset.tab !== name;
    }
    changed(name);
  };
  for (const button of buttons) button.onclick = () => show(button.dataset.tab);
  show(buttons[0].dataset.tab);
  return show;
}

export function splitter(handle) {
  const { size, of, sign = 1 } = handle.dataset;
  const [axis, extent, room] = handle.classList.contains("across")
    ? ["clientY", "offsetHeight", () => innerHeight * 0.7]
    : ["clientX", "offsetWidth", () => innerWidth * 0.42];
  handle.onpointerdown = (down) => {
    const before = byId(of)[extent];
    down.preventDefault();
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (move) => {
      const wanted = before + (move[axis] - down[axis]) * sign;
      document.body.style.setProperty(size, `${Math.min(Math.max(wanted, 140), room())}px`);
    };
  };
  handle.onlostpointercapture = () => (handle.onpointermove = null);
}

let toastTimer;

/** `kind` is "bad" for a refusal, and "good" for news. */
export function toast(text, kind = "bad") {
  Object.assign(byId("toast"), { textContent: text, hidden: false, className: kind });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), kind === "bad" ? 8000 : 2500 + 30 * text.length);
}
