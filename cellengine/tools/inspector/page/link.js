// The connection to the game. The page asks and the game answers, so a page that stops asking costs nothing.

const waiting = new Map();
const socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
const opened = new Promise((resolve) => (socket.onopen = resolve));
let lastId = 0;
let farewell = null;
let unsaved = "";

/** Resolves when the link is over, with a headline and perhaps some detail. */
export const ended = new Promise((resolve) => {
  socket.onclose = ({ reason }) => {
    const headline = farewell ? "The game has ended with an error" : "The game has ended";
    resolve(farewell === null ? ["The connection to the game is lost", reason] : [headline, `${farewell}\n${unsaved}`.trim()]);
  };
});

socket.binaryType = "arraybuffer";
socket.onmessage = ({ data }) => {
  const message = new Uint8Array(data);
  const end = message.indexOf(10);
  const reply = JSON.parse(new TextDecoder().decode(message.subarray(0, end)));
  if ("ended" in reply) {
    [farewell, unsaved] = [reply.ended, reply.unsaved];
    return;
  }
  const { resolve, reject } = waiting.get(reply.id);
  waiting.delete(reply.id);
  if ("error" in reply) reject(new Error(reply.error));
  else resolve({ ...reply.result, file: message.subarray(end + 1) });
};

const MOST_BYTES = 2 ** 20;

/** Rejects with the engine's own words. Once the link is over it never settles, which stops every poll. */
export async function ask(what, given = {}) {
  await opened;
  const id = ++lastId;
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const message = new TextEncoder().encode(JSON.stringify({ id, ask: what, with: given }, wellFormed));
  if (message.length > MOST_BYTES) throw new Error("That is more than the 1 MiB that can be sent at once.");
  return new Promise((resolve, reject) => {
    waiting.set(id, { resolve, reject });
    if (socket.readyState === WebSocket.OPEN) socket.send(message);
  });
}

/** Calls `work` for ever, one call at a time and at most every `period()` ms. Returns what hurries it. */
export function poll(work, period) {
  let hurried = false;
  let wake = () => {};
  (async () => {
    await opened;
    for (;;) {
      const began = performance.now();
      hurried = false;
      await work();
      if (hurried) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, period() - (performance.now() - began));
      });
    }
  })();
  return () => {
    hurried = true;
    wake();
  };
}
