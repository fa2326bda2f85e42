// The entity tree. Only the lines in sight, and a few around them, are asked for and built.

import { byId, dot, icon, make, refill, setText } from "./dom.js";
import { cellColour, counted, title, whole } from "./format.js";
import { change, select, state } from "./state.js";

const LINE = 24;
const SPARE = 20;
const MOST_EXPANDED = 10000;
// Browsers cap an element's height, so a longer list scrolls more than a line for a line.
const TALLEST = 8e6;

const [tree, holder, search, filter] = ["tree", "tree-rows", "search", "filter"].map(byId);
let shown = { total: 0, start: 0, rows: [] };
let lines = new Map();

const searching = () => Boolean(search.value.trim() || filter.value);
const height = () => Math.min(shown.total * LINE, TALLEST);
const stretch = () => Math.max(shown.total * LINE - tree.clientHeight, 1) / Math.max(height() - tree.clientHeight, 1);
const scrolled = () => tree.scrollTop * stretch();

export function treeQuestion() {
  return {
    name: search.value.trim(),
    cell: filter.value,
    expanded: [...state.expanded].slice(-MOST_EXPANDED),
    start: Math.max(Math.floor(scrolled() / LINE) - SPARE, 0),
    count: Math.min(Math.ceil(tree.clientHeight / LINE) + 2 * SPARE, 300),
    reveal: state.reveal,
  };
}

export function showFilter(cells) {
  const chosen = filter.value;
  const options = cells.map((name) => make("option", { selected: name === chosen }, name));
  filter.replaceChildren(make("option", { value: "" }, "Any cell"), ...options);
}

export function showTree(found, reveal) {
  shown = found;
  byId("tree-height").style.height = `${height()}px`;
  if (reveal) scrollTo(found.rows.findIndex((row) => row.id === state.selected));
  const all = counted(state.status.entities, "entity", "entities");
  setText(byId("count"), searching() ? `${whole(found.total)} of ${all}` : all);
  byId("tree-empty").hidden = found.total > 0;
  setText(byId("tree-empty"), searching() ? "Nothing matches." : "The world is empty.");
  draw();
}

/** Opens the scene, and then one more level, if the tree is hardly more than a root or that level fits in the panel. */
export function unfold() {
  const closed = shown.rows.filter((row) => row.children && !state.expanded.has(row.id));
  const isScene = (row) => !row.depth && state.catalogue.scenes.some(({ name, kind }) => name === row.prefab && kind !== "prefab");
  const scene = closed.find(isScene);
  if (scene) return toggle(scene.id, true);
  const total = closed.reduce((sum, row) => sum + row.children, shown.total);
  const opens = closed.length > 0 && !searching() && (shown.total <= 3 || total * LINE <= tree.clientHeight);
  if (opens) for (const row of closed) state.expanded.add(row.id);
  change({ unfolding: opens });
}

function draw() {
  const [before, top] = [lines, scrolled()];
  holder.style.height = `${tree.clientHeight}px`;
  lines = new Map(shown.rows.map((row) => [row.id, before.get(row.id) ?? newLine(row.id)]));
  for (const [id, line] of before) if (!lines.has(id)) line.remove();
  shown.rows.forEach((row, at) => {
    const line = lines.get(row.id);
    if (holder.children[at] !== line) holder.insertBefore(line, holder.children[at] ?? null);
    line.style.top = `${(shown.start + at) * LINE - top}px`;
    line.style.paddingLeft = `${Math.min(row.depth ?? 0, 10) * 14}px`;
    line.ariaLevel = (row.depth ?? 0) + 1;
    line.ariaSelected = row.id === state.selected;
    line.ariaExpanded = row.children && !searching() ? state.expanded.has(row.id) : null;
    const aside = asideOf(row, [shown.rows[at - 1], shown.rows[at + 1]]);
    refill(line, [row, aside], () => [
      icon("twist"),
      make(row.name ? "span.name.clipped" : "span.name.clipped.nameless", {}, title(row)),
      make("span.aside.clipped", {}, aside),
      make("span.dots", { title: row.cells.join(", ") }, ...row.cells.slice(0, 7).map((cell) => dot(cellColour(cell)))),
    ]);
  });
  if (lines.has(state.selected)) tree.setAttribute("aria-activedescendant", `line-${state.selected}`);
  else tree.removeAttribute("aria-activedescendant");
}

/** What tells a line from those like it. */
function asideOf(row, neighbours) {
  const { id, name, prefab, cells, children } = row;
  if (!name && !prefab) return cells.filter((cell) => cell !== "node" && cell !== "transform").join(" ");
  const made = prefab && prefab !== title(row) ? `${prefab} ` : "";
  if (children && !searching()) return made + whole(children);
  return made + (searching() || neighbours.some((each) => each && title(each) === title(row)) ? `#${id}` : "");
}

function newLine(id) {
  const line = make("div.row", { role: "treeitem", id: `line-${id}` });
  // Not a click: in a busy world the line may have moved by the time the button comes up.
  line.onpointerdown = ({ target }) => {
    if (target.closest("svg")) toggle(id);
    else select(id, searching());
    draw();
  };
  line.ondblclick = ({ target }) => target.closest("svg") || toggle(id);
  return line;
}

function toggle(id, unfolding = false) {
  if (!state.expanded.delete(id)) state.expanded.add(id);
  change({ unfolding });
}

function scrollTo(at) {
  const top = (shown.start + at) * LINE;
  const beyond = top + LINE - scrolled() - tree.clientHeight;
  if (at < 0 || (top >= scrolled() && beyond <= 0)) return;
  const near = top >= scrolled() - LINE && beyond <= LINE;
  const wanted = near ? (beyond > 0 ? scrolled() + beyond : top) : top - tree.clientHeight / 2;
  tree.scrollTop = wanted / stretch();
}

function move(at) {
  if (!shown.rows[at]) return;
  select(shown.rows[at].id, false);
  scrollTo(at);
  draw();
}

tree.onkeydown = (event) => {
  const at = shown.rows.findIndex((row) => row.id === state.selected);
  const row = shown.rows[at];
  const open = state.expanded.has(row?.id);
  const first = Math.max(Math.ceil(scrolled() / LINE) - shown.start, 0);
  const action = {
    ArrowDown: () => move(row ? at + 1 : first),
    ArrowUp: () => move(row ? at - 1 : first),
    ArrowRight: () => row?.children && (open ? move(at + 1) : toggle(row.id)),
    ArrowLeft: () => (open && row.children ? toggle(row.id) : row?.parent && select(row.parent)),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};

search.onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  tree.focus();
  move(0);
};

search.oninput = filter.onchange = () => {
  tree.scrollTop = 0;
  change({ reveal: !searching() });
};

tree.onscroll = () => {
  draw();
  change();
};
