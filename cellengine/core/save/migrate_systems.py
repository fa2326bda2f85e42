"""Brings what a save holds for each system up to the game's systems as they are today."""

import dataclasses
import json
import re
import warnings
from collections.abc import Callable, Mapping

from cellengine.core.attributes.frozen import Attributes, Frozen, Key
from cellengine.core.errors import CellEngineWarning, Problem, error, show
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import State
from cellengine.core.store.parameters import WorldParameters

_SYSTEM_IN_TREE = re.compile(r'(\{"\$system":"|\{"\$made":")([^".]*)')


def apply_renames(state: State, schema: SaveSchema) -> None:
    """Rename the saved systems whose classes give their old name in `was`."""
    saved, names = {*_saved_systems(state), *state.parameters.given}, {}
    for key, system in schema.systems.items():
        former = [name for name in system.was if name in saved and name not in schema.systems]
        if former and key not in saved:
            names[former[0]] = key
    _rename(state, names)


def guess_renames(state: State, schema: SaveSchema, file: str | None) -> None:
    """Treat a system that is gone as renamed, if just one new system uses everything that it saved."""
    saved = _saved_systems(state)
    new = [key for key in schema.systems if key not in saved]
    gone = [key for key in sorted(saved) if key not in schema.systems and not _is_dropped(key, schema)]
    candidates = {old: [key for key in new if _could_be_renamed(key, old, state, schema)] for old in gone}
    for old, keys in candidates.items():
        fix = f"Give its new class was = {show(old)}, or add {show(old)} to dropped in game.yaml."
        if len(keys) > 1 or any(keys and keys[0] in candidates[other] for other in gone if other != old):
            cause = f"the save holds what this system had seen or kept, and it may now be {' or '.join(keys)}"
            raise error(cause, fix, field=old)
        if keys:
            cause = f"{old} is gone, and {keys[0]} is taken to be its new name"
            warnings.warn(str(Problem(cause, fix, file)), CellEngineWarning, stacklevel=5)
    _rename(state, {old: keys[0] for old, keys in candidates.items() if keys})


def drop_attributes(state: State, schema: SaveSchema, *, running: bool) -> list[Problem]:
    """Discard the attributes that `dropped` lists, and return a problem for any other that would be lost.

    A `running` world keeps unused attributes instead.
    """
    saved, problems = state.attributes, dict[Problem, None]()

    def is_kept(key: Key) -> bool:
        system, name = key
        if _is_dropped(system, schema) and system not in schema.systems:
            return False
        today = schema.systems.get(system)
        if today and (name in today.caches or (not today.knows(name) and ".".join(key) in schema.dropped)):
            return False
        if (
            not running
            and key not in saved.initial
            and not (today and (key in saved.unnamed or today.knows(name)))
        ):
            problems[_lost(key, system_is_gone=today is None)] = None
        return bool(today and (key not in saved.initial or today.knows(name))) or running

    state.attributes = only(saved, is_kept)
    return list(problems)


def drop_parameters(state: State, schema: SaveSchema) -> None:
    """Discard the parameters that `dropped` lists. The world checks the rest, as it does a new one's."""
    given = {
        key: kept
        for key, values in state.parameters.given.items()
        if key in schema.systems or not _is_dropped(key, schema)
        if (kept := {name: value for name, value in values.items() if f"{key}.{name}" not in schema.dropped})
    }
    if given != state.parameters.given:
        state.parameters = WorldParameters(given)


def only(saved: Attributes, wanted: Callable[[Key], bool]) -> Attributes:
    """`saved` with only the attributes that are `wanted`."""
    groups = (
        group if len(trees) == len(group.trees) else Frozen(trees, group.shared)
        for group in saved.groups
        if (trees := {key: tree for key, tree in group.trees.items() if wanted(key)})
    )
    return dataclasses.replace(saved, groups=tuple(groups))


def _lost(key: Key, *, system_is_gone: bool) -> Problem:
    entry = key[0] if system_is_gone else ".".join(key)
    if system_is_gone:
        cause = "the save holds attributes of this system, but the game no longer has it"
        fix = f"If it was renamed, give the new class was = {show(entry)}. "
    else:
        cause, fix = "the save holds this attribute, but the game's code no longer uses it", ""
    fix += f"To let it go, add {show(entry)} to dropped in game.yaml. "
    return Problem(cause, f"{fix}To convert it, write a step in migrations/.", field=entry)


def _is_dropped(system: str, schema: SaveSchema) -> bool:
    return not schema.dropped.isdisjoint((system, system.partition("#")[0]))


def _saved_systems(state: State) -> set[str]:
    return {*state.seen, *state.events, *state.attributes.systems}


def _could_be_renamed(key: str, old: str, state: State, schema: SaveSchema) -> bool:
    seen, events = state.seen.get(old, {}), state.events.get(old, {})
    names = [name for system, name in state.attributes.changed() if system == old]
    return (
        bool(seen or events or names)
        and (not seen or set(seen) == set(schema.watched.get(key, ())))
        and set(events) <= set(schema.readers.get(key, ()))
        and all(map(schema.systems[key].uses, names))
    )


def _rename(state: State, names: Mapping[str, str]) -> None:
    if not names:
        return

    def key_of(key: Key) -> Key:
        return names.get(key[0], key[0]), key[1]

    def renamed(group: Frozen) -> Frozen:
        trees, shared = json.loads(
            _SYSTEM_IN_TREE.sub(lambda match: match[1] + names.get(match[2], match[2]), group.text)
        )
        return Frozen(dict(zip(map(key_of, group.trees), trees, strict=True)), shared)

    saved, given = state.attributes, state.parameters.given
    state.parameters = WorldParameters({names.get(key, key): values for key, values in given.items()})
    state.seen = {names.get(key, key): cells for key, cells in state.seen.items()}
    state.events = {names.get(key, key): events for key, events in state.events.items()}
    state.attributes = Attributes(
        tuple(map(renamed, saved.groups)),
        frozenset(map(key_of, saved.initial)),
        frozenset(map(key_of, saved.unnamed)),
        frozenset(names.get(key, key) for key in saved.systems),
    )
