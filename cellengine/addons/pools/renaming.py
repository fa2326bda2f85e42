"""Moves a saved pool's members and totals to the pool that has taken its place.

A pool is named after its prefab, so it is renamed whenever that file is.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from cellengine.addons.pools import COUNTS, POOL_MEMBER
from cellengine.addons.pools.pools import pool_of
from cellengine.core.errors import error, show
from cellengine.core.prefab.template import Node, Prefab
from cellengine.core.save.state import SavedCell, State
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import Ids

_MEMBERS, _TOTALS, _EMITTERS = (POOL_MEMBER, "pool"), (COUNTS, "pools"), ("particle_emitter", "prefab")
# Cells that say nothing about which prefab an entity came from.
_INCIDENTAL = {"node", POOL_MEMBER}


def follow_renamed_pools(
    state: State, pools: set[str], prefabs: Mapping[str, Prefab], dropped: Collection[str]
) -> None:
    """Move members and totals to renamed pools, in a `state` that already has today's cells. Raises
    CellEngineError if a member's new pool is ambiguous.
    """
    names, counts = _column(state.cells, *_MEMBERS, "str"), _column(state.cells, *_TOTALS, "json")
    totals = counts[0].thaw() if counts is not None and len(counts) else {}
    totals = dict(totals) if isinstance(totals, Mapping) else {}
    filled = set() if names is None else set(names.tolist())
    # An export has no totals, so use its members' pools. In a save, a name with no totals was never a pool.
    gone = sorted(set(totals or filled) - pools - {""})
    moves = {old: pool_of(prefabs[old].nodes[0]) for old in gone if old in prefabs}
    unused = pools - filled - totals.keys() - set(moves.values())
    for old in gone:
        if old not in moves and old in filled and _entry(old) not in dropped:
            members = state.cells[POOL_MEMBER].ids[names == old]
            moves[old] = _successor(old, state, members, prefabs, unused)
            if moves[old]:
                _rename(state, _EMITTERS, old, moves[old])
    for old, new in moves.items():
        if new in pools:
            _rename(state, _MEMBERS, old, new)
            _move_totals(state, totals, old, new)


def _entry(pool: str) -> str:
    return ".".join((*_MEMBERS, pool))


def _column(cells: Mapping[str, SavedCell], cell: str, field: str, kind: str) -> Any:
    """A saved column's data, or None if it is missing or the game has given it another type or shape."""
    column = cells[cell].columns.get(field) if cell in cells else None
    return column.data if column and column.field.type == kind and column.data.ndim == 1 else None


def _replace(cells: dict[str, SavedCell], cell: str, field: str, data: Any) -> None:
    columns = cells[cell].columns
    cells[cell] = dataclasses.replace(
        cells[cell], columns={**columns, field: dataclasses.replace(columns[field], data=data)}
    )


def _rename(state: State, place: tuple[str, str], old: str, new: str) -> None:
    """Replace a name in a text field. Also in what `changed` systems last saw, so that they do not see a
    change.
    """
    for cells in (state.cells, *state.seen.values()):
        if (data := _column(cells, *place, "str")) is not None:
            _replace(cells, *place, np.where(data == old, new, data))


def _move_totals(state: State, totals: dict[str, Any], old: str, new: str) -> None:
    if old not in totals:
        return
    moved, held = totals.pop(old), totals.get(new, {})
    # Totals that are not counts are passed on as they are, and refused when the world is checked.
    if held and _are_counts(moved) and _are_counts(held):
        sums = {key: moved.get(key, 0) + held.get(key, 0) for key in sorted({*moved, *held})}
        live = np.count_nonzero(_column(state.cells, *_MEMBERS, "str") == new)
        moved = sums | {"peak": max(moved.get("peak", 0), held.get("peak", 0), int(live))}
    totals[new] = moved
    data = np.empty(1, object)
    data[0] = freeze(dict(sorted(totals.items())))
    _replace(state.cells, *_TOTALS, data)


def _are_counts(totals: Any) -> bool:
    return isinstance(totals, Mapping) and all(type(n) is int and 0 <= n <= 2**62 for n in totals.values())


def _successor(old: str, state: State, members: Ids, prefabs: Mapping[str, Prefab], unused: set[str]) -> str:
    """Guess a vanished pool's new name: the `unused` pool whose prefab its members match. "" if none is
    similar. Raises CellEngineError if the match is unclear.
    """
    held = {
        name: rows for name, rows in state.cells.items() if rows.kind == "cell" and name not in _INCIDENTAL
    }
    has = {name: np.isin(members, rows.ids) for name, rows in held.items()}
    counts = sum(has.values(), np.zeros(len(members), np.int64))
    plain, alike = set(), set()
    for root in (prefab.nodes[0] for prefab in prefabs.values() if pool_of(prefab.nodes[0]) in unused):
        cells = root.keys() - _INCIDENTAL
        common = sum((has[name] for name in cells & has.keys()), np.zeros_like(counts))
        if ((common == counts) | (common == len(cells)) | (2 * common >= counts + len(cells) - common)).any():
            alike.add(pool_of(root))
        same = members[(common == counts) & (common == len(cells))]
        if len(same) and all(_texts_agree(root, held, same)):
            plain.add(pool_of(root))
    if len(plain) == 1 or not alike:
        return "".join(plain)
    rivals = " or ".join(map(show, sorted(plain or alike)))
    raise error(
        f"the save has members of the pool {show(old)}, which is gone, and {rivals} may have taken its place",
        f'If its prefab was renamed, write "was: {old}" in the new file. '
        f"To leave them in no pool, add {show(_entry(old))} to dropped in game.yaml.",
        field=".".join(_MEMBERS),
    )


def _texts_agree(root: Node, held: Mapping[str, SavedCell], members: Ids) -> Iterator[bool]:
    """For each text that a prefab sets, such as a texture, whether one of `members` has it."""
    for cell in root.keys() & held.keys():
        for field, value in root[cell].items():
            if (data := _column(held, cell, field, "str")) is not None:
                yield bool((data[np.isin(held[cell].ids, members)] == value).any())
