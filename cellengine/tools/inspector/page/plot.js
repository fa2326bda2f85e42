// Stacked bars of each system's time in recent ticks.

import { duration, systemColour } from "./format.js";

export const SAMPLES = 240;
const GUTTER = 56;

/** The next round number, whose half is round too. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

/** `now` is the tick to mark, or null. Returns the tick under an x of the canvas, if any. */
export function plot(canvas, samples, now) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  // A rare long tick runs off the top, rather than flatten all the others.
  const totals = samples.map(({ ms }) => ms.reduce((a, b) => a + b, 0)).sort((a, b) => a - b);
  const most = roundUp(Math.max((totals[Math.floor(totals.length * 0.8)] ?? 0) * 1.4, 0.01));
  const [top, floor, bar] = [6, height - 6, (width - GUTTER) / SAMPLES];
  Object.assign(pen, { font: "10px ui-monospace, monospace", textAlign: "right", textBaseline: "middle" });
  for (const part of [0, 0.5, 1]) {
    const y = Math.round(floor - part * (floor - top));
    Object.assign(pen, { fillStyle: "#272c38" }).fillRect(GUTTER, y, width, 1);
    Object.assign(pen, { fillStyle: "#7e889c" }).fillText(part ? duration((most * part) / 1e3) : "0", GUTTER - 8, y);
  }

  const edge = (at) => Math.round((width - (samples.length - at) * bar) * devicePixelRatio) / devicePixelRatio;
  samples.forEach(({ ms, tick }, at) => {
    let y = floor;
    pen.globalAlpha = now !== null && tick > now ? 0.3 : 0.9;
    ms.forEach((each, system) => {
      const rise = Math.min((each / most) * (floor - top), y);
      pen.fillStyle = systemColour(system);
      pen.fillRect(edge(at), (y -= rise), edge(at + 1) - edge(at), rise);
    });
  });
  const marked = samples.findLastIndex(({ tick }) => tick === now);
  if (marked >= 0) Object.assign(pen, { fillStyle: "#f5b95a", globalAlpha: 1 }).fillRect(edge(marked + 1) - 2, 0, 2, floor);
  return (x) => samples[Math.floor(samples.length - (width - x) / bar)]?.tick;
}
