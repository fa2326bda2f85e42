// The bar: pausing, stepping, scrubbing, the speed, and what state the game is in.

import { byId, icon, make, refill, setText, toast } from "./dom.js";
import { duration, whole } from "./format.js";
import { command, retrace, state } from "./state.js";

const SPEEDS = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16];
const [slider, speed] = ["scrub", "speed"].map(byId);
let held = false;
let wanted = null;

export const togglePause = () => command(state.status.paused ? "resume" : "pause");

/** A drag makes more ticks than the game can restore, so only the latest is sent on. */
async function scrub(tick) {
  const busy = wanted !== null;
  wanted = tick;
  if (busy) return;
  const { redo } = state.status;
  for (let sent = null; sent !== wanted; ) await command("scrub", { tick: (sent = wanted) });
  wanted = null;
  if (state.status.redo && !redo) toast("This tick is from before an edit. Redo makes the edit again.", "good");
}

/** The game goes to the nearest kept tick, which across a gap may be the one that it is at. */
export async function travel(ticks) {
  const { tick, oldest, newest, part } = state.status;
  const from = wanted ?? (part ? tick + 1 : tick);
  const to = Math.max(Math.min(from + ticks, newest), oldest);
  const queued = wanted !== null;
  await scrub(to);
  if (!queued && state.status.tick === from && to > oldest && to < newest) travel(ticks * 2);
}

export function changeSpeed(factor) {
  command("speed", { speed: Math.min(Math.max(state.status.speed * factor, SPEEDS[0]), SPEEDS.at(-1)) });
}

export function showNotice(headline, detail) {
  byId("notice").hidden = !headline;
  setText(byId("notice").firstElementChild, headline);
  setText(byId("notice").lastElementChild, detail);
}

function summary({ paused, part, tick, newest }) {
  if (part) return `Next: ${part.next}`;
  if (!paused) return "Running";
  return tick < newest ? `Paused, ${whole(newest - tick)} back` : "Paused";
}

/** The game answers between ticks, so it is in a long one, or at a breakpoint. */
export function showWaiting() {
  if (document.body.dataset.state === "ended") return;
  document.body.dataset.state = "paused";
  setText(byId("state"), "Waiting for the game");
}

export function showStatus(status) {
  document.body.dataset.state = status.paused ? "paused" : "running";
  setText(byId("state"), summary(status));
  setText(byId("tick"), status.tick);
  setText(byId("pace"), `${duration(status.tick_seconds)} a tick · ${status.fps.toFixed(0)} fps`);
  refill(byId("pause"), status.paused, () => [icon(status.paused ? "play" : "pause")]);
  byId("pause").title = `${status.paused ? "Resume from here" : "Pause"} (Space)`;
  byId("back").disabled = status.tick <= status.oldest && !status.part;
  for (const [verb, keys] of [["Undo", "Ctrl+Z"], ["Redo", "Ctrl+Shift+Z"]]) {
    const label = status[verb.toLowerCase()];
    Object.assign(byId(verb.toLowerCase()), { disabled: !label, title: `${verb}: ${label} (${keys})` });
  }
  const [headline, ...detail] = status.notice.split("\n");
  showNotice(headline, detail.join("\n"));

  if (!held && wanted === null) {
    Object.assign(slider, { min: status.oldest, max: Math.max(status.newest, status.tick), value: status.tick });
    setText(byId("first"), slider.min);
    setText(byId("last"), slider.max);
    fill();
  }
  const speeds = [...new Set([...SPEEDS, status.speed])].sort((a, b) => a - b);
  const name = (value) => (value && value < 1 && Number.isInteger(1 / value) ? `×1/${1 / value}` : `×${value}`);
  refill(speed, status.speed, () =>
    speeds.map((value) => make("option", { value, selected: value === status.speed }, name(value))),
  );
}

function fill() {
  slider.style.setProperty("--at", `${(100 * (slider.value - slider.min)) / (slider.max - slider.min || 1)}%`);
}

slider.onpointerdown = () => {
  held = true;
  if (!state.status.paused) command("pause");
};
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (held = false));
slider.oninput = () => {
  fill();
  scrub(slider.valueAsNumber);
};
speed.onchange = () => command("speed", { speed: Number(speed.value) }).then(() => speed.blur());
for (const verb of ["undo", "redo"]) byId(verb).onclick = () => retrace(verb);
byId("pause").onclick = togglePause;
byId("back").onclick = () => travel(-1);
byId("step").onclick = () => command("step");
byId("step-system").onclick = () => command("step_system");
