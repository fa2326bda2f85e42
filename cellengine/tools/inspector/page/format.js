// How figures, names and colours are shown.

const PALETTE = [
  "#5ad1b3", "#7aa7ff", "#f08fb4", "#c7d96b", "#b79bff", "#ff9d6b",
  "#62cbe8", "#e6c98a", "#d47fe0", "#4f8fa8", "#7ccf7c", "#e8737b",
];

export const whole = (number) => number.toLocaleString("en");
export const counted = (number, one, many) => `${whole(number)} ${number === 1 ? one : many}`;
export const title = (entity) => entity.name || entity.prefab || `#${entity.id}`;

export function duration(seconds) {
  if (seconds < 0.9995e-3) return `${(seconds * 1e6).toFixed(seconds < 1e-5 ? 1 : 0)} µs`;
  return `${(seconds * 1e3).toFixed(seconds < 0.01 ? 2 : 1)} ms`;
}

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(count || 1) / 10), 3);
  return power ? `${(count / 1024 ** power).toFixed(1)} ${" KMG"[power]}iB` : `${count} B`;
}

/** Neighbours in the schedule, and so in the plot, never share a colour. */
export const systemColour = (index) => (index < 0 ? "#7e889c" : PALETTE[index % PALETTE.length]);

/** From the name alone, so that a cell looks the same in every game. */
export function cellColour(name) {
  let hash = 7;
  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) % 3607;
  return `oklch(${68 + (hash % 3) * 8}% 0.12 ${(hash * 137.5) % 360})`;
}
