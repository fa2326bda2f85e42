// The live picture: its own pan and zoom, the overlays, click to select, and drag to place.

import { byId, dot, make, refill, setText, toast } from "./dom.js";
import { ask, poll } from "./link.js";
import { change, onChange, select, state } from "./state.js";

const SELECTED = "#f5b95a";
const DRAG = 4;
const [stage, canvas, note] = ["stage", "picture", "picture-note"].map(byId);
const overlays = new Set();

/** The projected point in the middle, and the scale. Null looks through the game's cameras. */
let eye = null;
/** The eye of the picture on show, which is moved and scaled to stand in until the next arrives. */
let drawn = { x: 0, y: 0, scale: 1 };
let following = false;
let grip = null;
/** The brackets around the selection in the picture on show, as `{entity, xs, ys}`. It is dragged from within them. */
let handle = null;

const shot = () => ({
  width: Math.max(stage.clientWidth, 1),
  height: Math.max(stage.clientHeight, 1),
  density: Math.min(Math.max(devicePixelRatio, 1), 2),
  eye,
  follow: following && !grip?.placing,
  selected: state.selected,
  overlays: [...overlays],
});

/** Where the picture is looking. */
export const currentEye = () => eye ?? drawn;

async function refresh() {
  if (document.hidden || !state.catalogue) return;
  const asked = shot();
  const image = new Image();
  try {
    const picture = await ask("picture", asked);
    image.src = URL.createObjectURL(new Blob([picture.file], { type: picture.type }));
    await image.decode();
    paint(image, picture.lines, asked);
    drawn = picture.eye;
    if (following && asked.follow) eye = { ...drawn, scale: eye.scale };
    place();
    showNote(picture.note);
  } catch (failure) {
    showNote(`No picture: ${failure.message}`);
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

const hurry = poll(refresh, () => (state.status?.paused ? 400 : 33));
let cause = "";
onChange(() => {
  const before = cause;
  cause = [state.catalogue?.reloads, state.selected, state.actions].join();
  if (cause !== before) hurry();
});
new ResizeObserver(hurry).observe(stage);

function showNote(text) {
  note.hidden = !text;
  setText(note, text);
}

function paint(image, lines, { width, height, density, selected }) {
  Object.assign(canvas, { width: Math.ceil(width * density), height: Math.ceil(height * density) });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  pen.scale(density, density);
  pen.lineCap = "round";
  handle = null;
  for (const [kind, ends] of Object.entries(lines)) {
    pen.beginPath();
    for (let at = 0; at < ends.length; at += 4) {
      pen.moveTo(ends[at], ends[at + 1]);
      pen.lineTo(ends[at + 2], ends[at + 3]);
    }
    if (kind === "selected") handle = { entity: selected, ...brackets(pen, ends) };
    // A dark edge keeps the selection in sight on any colour.
    const strokes = kind === "selected" ? [["#000a", 3.5], [SELECTED, 1.5]] : [[state.catalogue.overlays[kind], 1]];
    for (const [strokeStyle, lineWidth] of strokes) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}

/** Corners around the selection, by which even a speck is found. */
function brackets(pen, ends) {
  const [xs, ys] = [0, 1].map((axis) => ends.filter((_, at) => at % 2 === axis));
  const sides = (all) => [[Math.min(...all) - 8, 6], [Math.max(...all) + 8, -6]];
  for (const [x, across] of sides(xs)) {
    for (const [y, down] of sides(ys)) {
      pen.moveTo(x + across, y);
      pen.lineTo(x, y);
      pen.lineTo(x, y + down);
    }
  }
  return { xs: sides(xs).map(([x]) => x), ys: sides(ys).map(([y]) => y) };
}

function place() {
  const now = eye ?? drawn;
  const ratio = now.scale / drawn.scale;
  const x = (drawn.x - now.x) * now.scale + (stage.clientWidth / 2) * (1 - ratio);
  const y = (drawn.y - now.y) * now.scale + (stage.clientHeight / 2) * (1 - ratio);
  canvas.style.transform = `translate(${x}px, ${y}px) scale(${ratio})`;
  setText(byId("zoom"), `${(now.scale * 100).toFixed(now.scale < 0.1 ? 1 : 0)}%`);
  byId("home").ariaPressed = eye === null;
  byId("follow").ariaPressed = following;
}

function look(newEye, follow = false) {
  [eye, following] = [newEye, follow];
  place();
  hurry();
}

export const goHome = () => look(null);
export const toggleFollow = () => look(eye ?? drawn, !following && state.selected !== 0);

/** The point (dx, dy) from the middle stays where it is. */
export function zoom(factor, dx = 0, dy = 0) {
  const from = eye ?? drawn;
  const scale = Math.min(Math.max(from.scale * factor, 1e-3), 256);
  const shift = following ? 0 : 1 / from.scale - 1 / scale;
  look({ x: from.x + dx * shift, y: from.y + dy * shift, scale }, following);
}

export function toggleOverlay(index) {
  byId("overlays").children[index]?.click();
}

export function showOverlayButtons(colours) {
  refill(byId("overlays"), colours, () =>
    Object.entries(colours).map(([kind, colour], at) => {
      const name = kind[0].toUpperCase() + kind.slice(1);
      const button = make("button", { title: `${name} (${at + 1})`, ariaPressed: false }, dot(colour), name);
      button.onclick = () => {
        if (!overlays.delete(kind)) overlays.add(kind);
        button.ariaPressed = overlays.has(kind);
        hurry();
      };
      return button;
    }),
  );
}

function fromMiddle({ clientX, clientY }) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2];
}

function showPointer(event) {
  const [[dx, dy], now] = [fromMiddle(event), eye ?? drawn];
  const [[a, b], [c, d]] = state.catalogue.axes;
  const [x, y, area] = [now.x + dx / now.scale, now.y + dy / now.scale, a * d - b * c];
  setText(byId("pointer"), `${((d * x - b * y) / area).toFixed(1)}, ${((a * y - c * x) / area).toFixed(1)}`);
}

async function pick(event) {
  const [[dx, dy], asked] = [fromMiddle(event), shot()];
  try {
    select((await ask("pick", { shot: asked, x: dx + asked.width / 2, y: dy + asked.height / 2 })).entity);
  } catch (failure) {
    toast(failure.message);
  }
}

function onHandle({ clientX, clientY }) {
  if (handle?.entity !== state.selected) return false;
  const { left, top, width } = canvas.getBoundingClientRect();
  const ratio = width / canvas.offsetWidth;
  const within = (at, [low, high]) => at / ratio >= low && at / ratio <= high;
  return within(clientX - left, handle.xs) && within(clientY - top, handle.ys);
}

/** Sends a drag's steps one at a time. A move that has had to wait is replaced by the next step. */
async function carry(drag, step) {
  const busy = Boolean(drag.next);
  drag.next = step;
  if (busy) return;
  try {
    for (let sent = null; sent !== drag.next; ) await ask("move", { shot: drag.shot, ...(sent = drag.next) });
    drag.next = null;
  } catch (failure) {
    toast(failure.message);
  }
  change({ actions: state.actions + 1 });
}

const stepOf = (event, phase) => ({ dx: event.clientX - grip.x, dy: event.clientY - grip.y, snap: event.shiftKey, phase });

/** Returns whether an entity was being dragged. */
export function cancelDrag() {
  const drag = grip;
  grip = null;
  stage.classList.remove("dragging");
  if (drag?.placing) carry(drag, { dx: 0, dy: 0, phase: "cancel" });
  return Boolean(drag?.placing);
}

stage.onpointerdown = (event) => {
  if (event.target === note || event.button > 1) return;
  stage.setPointerCapture(event.pointerId);
  grip = { x: event.clientX, y: event.clientY, moved: false, holds: event.button === 0 && onHandle(event), shot: shot() };
};
stage.onpointermove = (event) => {
  if (state.catalogue) showPointer(event);
  stage.classList.toggle("movable", grip ? grip.holds : onHandle(event));
  if (!grip) return;
  const [dx, dy, from] = [event.clientX - grip.x, event.clientY - grip.y, eye ?? drawn];
  if (!grip.moved && Math.hypot(dx, dy) < DRAG) return;
  stage.classList.add("dragging");
  if (grip.holds) return carry(Object.assign(grip, { moved: true, placing: true }), stepOf(event, "move"));
  Object.assign(grip, { x: event.clientX, y: event.clientY, moved: true });
  look({ x: from.x - dx / from.scale, y: from.y - dy / from.scale, scale: from.scale });
};
stage.onpointerup = (event) => {
  if (grip?.placing) {
    carry(grip, stepOf(event, "drop"));
    grip.placing = false;
  } else if (grip && !grip.moved && event.button === 0) pick(event);
};
stage.onlostpointercapture = cancelDrag;
stage.onpointerleave = () => setText(byId("pointer"), "");
stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (grip?.placing) return;
    const pixels = event.deltaY * (event.deltaMode ? 20 : 1) * (event.ctrlKey ? 5 : 1);
    zoom(2 ** (-pixels / 400), ...fromMiddle(event));
  },
  { passive: false },
);
byId("home").onclick = goHome;
byId("follow").onclick = toggleFollow;
