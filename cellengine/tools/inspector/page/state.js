// What belongs to this page alone, and the commands that change the game.

import { toast } from "./dom.js";
import { ask } from "./link.js";

export const state = {
  /** The game's cells, prefabs and view. It is sent again after each hot reload. */
  catalogue: null,
  status: null,
  /** Those that are in no file yet. */
  changes: { revision: -1, rows: [], count: 0 },
  selected: 0,
  expanded: new Set(),
  /** Whether the tree is to open and scroll to the selection. */
  reveal: false,
  /** Whether the tree is to go on opening by itself, as it does for a new scene until it fills the panel. */
  unfolding: true,
  /** `{entity, cell, field}` whose writes are shown. */
  watched: null,
  /** Counts changes of the above, so that a reply to an older question cannot undo a newer choice. */
  version: 0,
  /** Counts what this page has asked the game to do. */
  actions: 0,
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);

export function change(values = {}) {
  Object.assign(state, values, { version: state.version + 1 });
  for (const listener of listeners) listener();
}

export function select(entity, reveal = true) {
  const { watched } = state;
  const follows = watched?.entity ? (entity ? { ...watched, entity } : null) : watched;
  change({ selected: entity, reveal, watched: follows });
}

/** `verb` is "undo" or "redo". It says what it has done, since that may be out of sight. */
export async function retrace(verb) {
  const label = state.status[verb];
  const result = await command(verb);
  if (!result) return;
  if (label) toast(`${verb === "undo" ? "Undone" : "Redone"}: ${label}`, "good");
  if (result.entity) select(result.entity);
}

/** Resolves with the result, or with null once a refusal has been shown. */
export async function command(verb, given = {}) {
  try {
    const result = await ask("command", { do: verb, ...given });
    state.status = result.status;
    return result;
  } catch (failure) {
    toast(failure.message);
    return null;
  } finally {
    change({ actions: state.actions + 1 });
  }
}
