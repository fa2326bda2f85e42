// The panels under the picture: systems, events, pools and memory.

import { byId, dot, make, refill } from "./dom.js";
import { bytes, cellColour, counted, duration, systemColour, whole } from "./format.js";
import { plot, SAMPLES } from "./plot.js";
import { change, command, state } from "./state.js";

const MOST_EVENTS = 200;
const MODES = { compiled: "compiled", columns: "numpy", python: "Python", hooks: "hooks" };
const SYSTEM_COLUMNS = { System: "name", "Runs as": "mode", ">Matches": "matches", ">Time": "seconds" };
let [samples, events, plotted, validFrom] = [[], [], "", 0];
/** The column by which systems are sorted, or null for the order in which they run. */
let sorting = null;

export const figuresQuestion = () => ({
  times_since: samples.at(-1)?.n ?? 0,
  events_since: events.at(-1)?.n ?? 0,
  valid_from: validFrom,
});

/** Once ticks have been discarded, the game sends all that is left of them. */
export function dropDiscarded(serial) {
  if (serial !== validFrom) [samples, events, validFrom] = [[], [], serial];
}

const cell = (...children) => make("td", {}, ...children);
const number = (text) => make("td.number", {}, typeof text === "number" ? whole(text) : text);

function meter(part, colour) {
  const bar = make("div");
  bar.style.width = `${Math.min(part, 1) * 100}%`;
  bar.style.setProperty("--tint", colour);
  return cell(make("div.meter", {}, bar));
}

/** A heading that starts with ">" is over numbers. Rows are kept while their data is, so tooltips last. */
function table(holder, headings, rows, build, empty) {
  refill(holder, rows.length > 0, () => {
    if (!rows.length) return [make("p.empty", {}, empty)];
    const heads = headings.map((text) => (text[0] === ">" ? make("th.number", {}, text.slice(1)) : make("th", {}, text)));
    return [make("table", {}, make("thead", {}, make("tr", {}, ...heads)), make("tbody"))];
  });
  const body = holder.querySelector("tbody");
  while (body?.rows.length > rows.length) body.deleteRow(-1);
  return rows.map((row, at) => {
    const line = body.rows[at] ?? body.insertRow();
    refill(line, row, () => build(row, at));
    return line;
  });
}

function systems({ rows, systems: names, samples: fresh }) {
  if (plotted !== JSON.stringify(names)) [samples, plotted] = [[], JSON.stringify(names)];
  samples = [...samples, ...fresh].slice(-SAMPLES);
  const { paused, tick, part } = state.status;
  const tickAt = plot(byId("plot"), samples, paused ? tick : null);
  byId("plot").onclick = ({ offsetX }) => tickAt(offsetX) !== undefined && command("scrub", { tick: tickAt(offsetX) });

  const shown = rows.map((row, at) => ({ ...row, at, mode: MODES[row.mode] ?? row.mode }));
  if (sorting) shown.sort((a, b) => compare(a[sorting.key], b[sorting.key]) * sorting.sign);
  const build = (row) => [
    cell(dot(systemColour(row.at)), row.name, make("span.faint", {}, row.phase === "draw" ? " draw" : row.active ? "" : " idle")),
    make(row.mode === "compiled" ? "td.compiled" : "td.interpreted", {}, row.mode, make("span.faint", {}, row.python_lines.length && row.mode === MODES.compiled ? ` but for ${counted(row.python_lines.length, "line", "lines")}` : "")),
    number(row.matches ?? ""),
    number(row.seconds === null ? "" : duration(row.seconds)),
  ];
  const lines = table(byId("system-table"), Object.keys(SYSTEM_COLUMNS), shown, build, "No systems.");
  lines.forEach((line, at) => {
    line.classList.toggle("next", shown[at].name === part?.next);
    line.title = shown[at].python_lines.join("\n") || (shown[at].reason ?? "");
  });
  byId("system-table").querySelectorAll("th").forEach(sortable);
}

const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : (a ?? -1) - (b ?? -1));

/** A click sorts, the next reverses that, and the third goes back. Numbers start with the largest. */
function sortable(heading, column) {
  const key = Object.values(SYSTEM_COLUMNS)[column];
  const first = heading.matches(".number") ? -1 : 1;
  heading.ariaSort = sorting?.key === key ? (sorting.sign > 0 ? "ascending" : "descending") : null;
  if (heading.firstElementChild) return;
  const onclick = () => {
    sorting = sorting?.key !== key ? { key, sign: first } : sorting.sign === first ? { key, sign: -first } : null;
    change();
  };
  const title = key === "seconds" ? "The mean of the last 60 ticks, or for a draw system frames" : "";
  heading.replaceChildren(make("button", { onclick, title }, heading.textContent));
}

function eventLog(fresh) {
  events = [...events, ...fresh].slice(-MOST_EVENTS);
  const item = (fields) => Object.entries(fields).map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ");
  const build = ({ tick, event, count, items }) => {
    const texts = items.map(item);
    const fields = make("td.code", { title: texts.join("\n") }, texts.join("  |  "));
    return [number(String(tick)), cell(dot(cellColour(event)), event), number(count), fields];
  };
  const empty = "No events have been sent since the page was opened.";
  const sent = events.filter(({ tick }) => tick <= state.status.tick).reverse();
  table(byId("events"), [">Tick", "Event", ">Count", "Fields"], sent, build, empty);
}

function pools(rows) {
  const counts = ["live", "limit", "peak", "spawned", "recycled", "refused"];
  const headings = ["Pool", "", ...counts.map((name) => `>${name[0].toUpperCase()}${name.slice(1)}`)];
  const build = (row) => [
    cell(row.name),
    meter(row.live / (row.limit || row.peak || 1), row.live >= row.limit ? "var(--amber)" : "var(--green)"),
    ...counts.map((name) => number(row[name] ?? "")),
  ];
  table(byId("pools"), headings, rows, build, "This game has no pools.");
}

function memory({ total, entities, capacity, cells }) {
  const { kept, bytes: history } = state.status;
  const rows = [
    { name: `The world, with room for ${whole(capacity)}`, entities, bytes: total },
    { name: `History: ${counted(kept, "tick", "ticks")}`, bytes: history },
    ...cells.map((row) => ({ ...row, colour: cellColour(row.name), part: row.bytes / (cells[0].bytes || 1) })),
  ];
  const build = (row) => [
    row.colour ? cell(dot(row.colour), row.name) : cell(make("b", {}, row.name)),
    row.colour ? meter(row.part, row.colour) : cell(),
    number(row.entities ?? ""),
    number(row.used === undefined ? "" : bytes(row.used)),
    number(bytes(row.bytes)),
  ];
  table(byId("memory"), ["Held by", "", ">Entities", ">In use", ">Allocated"], rows, build, "");
}

export const FIGURES = { systems, events: eventLog, pools, memory };
