"""A player's record: the export of their avatar, with a note of which cells the avatar's prefab had then.

The note distinguishes a cell that has since been added to the prefab, which a returning player gets, from one
that the game removed from this player, which stays removed.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from cellengine.addons.networking.plugin import net_config
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.core.save.additions import add_entities, add_rows
from cellengine.core.save.migrate import migrate
from cellengine.core.save.reader import read_export
from cellengine.core.save.state import State
from cellengine.core.save.writer import export_pieces
from cellengine.core.schema.field import NO_ENTITY
from cellengine.standard.api import Game, World

NOTE = "prefab"
Outline = dict[str, list[str]]
"""The cell names of each node of a prefab, keyed by the node's path of names. The root's path is empty."""


def outline_of(game: Game) -> Outline:
    if (prefab := _avatar_prefab(game)) is None:
        return {}
    return {path: sorted(prefab.nodes[index]) for index, path in _paths(prefab).items()}


def known_to(outline: Outline, cells: Collection[str]) -> Outline:
    """Guess the outline for a record with no note: assume that the prefab had every cell known
    to the file.
    """
    return {path: [name for name in names if name in cells] for path, names in outline.items()}


def add_notes(game: Game, records: Mapping[str, bytes]) -> dict[str, bytes]:
    """Add a guessed note to each record that has none, and return those records."""
    outline, guesses, noted = outline_of(game), dict[tuple[str, ...], Outline](), {}
    for name, record in records.items():
        with suppress(ValueError, TypeError, KeyError):  # It is null, or damaged.
            if NOTE not in (export := orjson.loads(record)):
                if (cells := tuple(export["cells"])) not in guesses:
                    guesses[cells] = known_to(outline, with_new_names(game, cells))
                noted[name] = orjson.dumps(export | {NOTE: guesses[cells]})
    return noted


def with_note_of(record: bytes, earlier: bytes | None) -> bytes:
    """Give `record` the note of `earlier`. An avatar from a checkpoint has not had the prefab's additions."""
    try:
        note = {NOTE: orjson.loads(earlier or b"")[NOTE]}
    except (ValueError, TypeError, KeyError):
        # A damaged record is kept for the operator.
        return earlier or record
    return record if record == b"null" else orjson.dumps(orjson.loads(record) | note)


def spawn_record(world: World, record: Any) -> int:
    """Spawn an avatar from its record, adding what its prefab has gained since. Raises CellEngineError."""
    game, prefab = world.game, _avatar_prefab(world.game)
    if prefab is not None and isinstance(record, dict) and record.get(NOTE) != (today := outline_of(game)):
        state, chosen = read_export(record, game.save_schema)
        before = record[NOTE] if _is_outline(record.get(NOTE)) else None
        heard = with_new_names(game, state.cells)
        state = migrate(state, game.save_schema, game.migrations)
        for avatar in chosen[:1].tolist():
            _catch_up(game, prefab, state, avatar, known_to(today, heard) if before is None else before)
        record = orjson.loads(b"".join(export_pieces(state, chosen)))
    return next(iter(world.import_(record).tolist()), NO_ENTITY)


def _avatar_prefab(game: Game) -> Prefab | None:
    net = net_config(game)
    return None if net.session.avatar is None else game.prefabs[net.session.avatar]


def _is_outline(note: object) -> bool:
    return isinstance(note, dict) and all(
        isinstance(names, list) and all(isinstance(name, str) for name in names) for names in note.values()
    )


def with_new_names(game: Game, names: Collection[str]) -> set[str]:
    """The current names of the cells that have, or once had, one of these names."""
    return {name for name, cell in game.cells.items() if any(each in names for each in (name, *cell.was))}


def _paths(prefab: Prefab) -> dict[int, str]:
    """The path of each node that can be reached by names, by node index. The first of two duplicates wins."""
    paths = {0: ""}
    for index, cells in enumerate(prefab.nodes[1:], 1):
        name, parent = cells["node"].get("name"), cells["node"]["parent"].node
        if name and parent in paths and (path := f"{paths[parent]}/{name}") not in paths.values():
            paths[index] = path
    return paths


def _catch_up(game: Game, prefab: Prefab, state: State, avatar: int, before: Outline) -> None:
    """Add the prefab's nodes and cells that are not in `before`. Nodes that the player has lost stay lost."""
    paths, entities, new = _paths(prefab), {0: avatar}, set()
    for index, cells in enumerate(prefab.nodes[1:], 1):
        if (parent := cells["node"]["parent"].node) not in entities:
            continue
        if index in paths and (child := _child(state, entities[parent], cells["node"]["name"])):
            entities[index] = child
        elif parent in new or (index in paths and paths[index] not in before):
            entities[index] = int(add_entities(state, 1)[0])
            new.add(index)
    for index, entity in entities.items():
        had = set() if index in new else with_new_names(game, before.get(paths[index], ()))
        for name, fields in prefab.nodes[index].items():
            if name not in had and not (name in state.cells and entity in state.cells[name].ids):
                values = {key: [_linked(value, entities)] for key, value in fields.items()}
                add_rows(state, game.cells[name], np.array([entity]), values)


def _child(state: State, parent: int, name: str) -> int:
    if (rows := state.cells.get("node")) is None:
        return NO_ENTITY
    found = rows.ids[(rows.columns["parent"].data == parent) & (rows.columns["name"].data == name)]
    return int(found[0]) if len(found) else NO_ENTITY


def _linked(value: Any, entities: Mapping[int, int]) -> Any:
    if type(value) is tuple:
        return tuple(_linked(each, entities) for each in value)
    return entities.get(value.node, NO_ENTITY) if isinstance(value, NodeLink) else value
