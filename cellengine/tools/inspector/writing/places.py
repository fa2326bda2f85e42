"""The places in the game's files where a tuned value can be written so that it reaches its entity."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from cellengine.app.inspection.changes import NO_PREFAB, UserChange, parameter_of, references, same
from cellengine.core.errors import error, show
from cellengine.core.parsing.yaml_data import as_dict, lookup
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.core.schema.field import Field
from cellengine.tools.inspector.writing.game_files import GameFiles, is_map
from cellengine.tools.inspector.writing.listings import (
    Keys,
    ListedNode,
    ListingTracer,
    authored,
    names_down,
    override_key,
)

_POSITION = ("transform.x", "transform.y", "transform.z")


@dataclass(frozen=True)
class Destination:
    """The cells at `keys` in a prefab's file. They reach `copies` nodes, of which `node` is the tuned one."""

    prefab: Prefab
    keys: Keys
    node: int
    copies: int


def places(
    files: GameFiles, tracer: ListingTracer, change: UserChange, added: Container[tuple[Origin | None, str]]
) -> tuple[Sequence[Destination | None], int]:
    """The places, from the narrowest effect to the widest, and the index of the one that the value came from.

    A resource or a parameter has the one place None. `added` has the origin and name of each cell that the
    person added. Raises CellEngineError with the reason if there is no place.
    """
    if change.outdated:
        raise error("the file has given it another value since", "Tune it again to replace that.")
    if change.kind == "attribute":
        parameter_of(files.game, change)
        if files.game.config.variant is not None:
            raise error("an instance may list systems of its own", "Change it in game.yaml.")
        return [None], 0
    if (origin := change.origin) is None:
        cell = files.cells[change.cell]
        if files.plugin_of(path := files.path(cell.file)):
            raise error(f"its file is {files.refusal(path)}", f"Set it in the game's cells/{cell.name}.json.")
        if not cell.file.endswith(".json") or files.refusal(path):
            raise error("the engine defines this resource")
        if references(cell.fields[change.field], change.value):
            raise error("a resource cannot start with an entity", "Set it in a system's start.")
        return [None], 0
    if change.kind in ("spawn", "despawn") or change.cell == "node":
        raise error("it is no part of the level, and not a value of its prefab")
    if origin.prefab is NO_PREFAB:
        raise error("it came from no prefab, or from a save", "Write it as a prefab.")
    if change.cell not in origin.prefab.nodes[origin.node] and (origin, change.cell) not in added:
        raise error(f"its prefab has no {show(change.cell)}, which the game gave it")
    return _places_in_prefabs(files, tracer, change)


def _places_in_prefabs(
    files: GameFiles, tracer: ListingTracer, change: UserChange
) -> tuple[list[Destination], int]:
    """A place is left out if another file or an override would overrule it."""
    assert change.origin is not None
    prefab, node, _ = change.origin
    field = files.cells[change.cell].fields.get(change.field)
    found: dict[tuple[str, int], Destination] = {}
    sets_field = sets_cell = lists_node = None
    derived: dict[Prefab, Prefab] = {}
    above = None
    for listing in tracer.trace(prefab, node):
        if above and above.prefab is not listing.prefab and not (above.keys or is_map(above.prefab)):
            derived[listing.prefab] = derived.get(above.prefab, above.prefab)
        above = listing
        if is_map(listing.prefab):
            _require_not_from_map(files, tracer, listing, change, field)
            found, sets_cell = {}, None
            continue
        listed = lookup(tracer.data(listing.prefab), listing.keys)
        if (keys := _keys(listing, listed)) is None:
            continue
        here, own = (listing.prefab.name, listing.copies), listing.node == listing.target
        if change.cell in prefab.nodes[node] and change.cell not in listing.prefab.nodes[listing.target]:
            break
        if own and lookup(listed, ("offset", change.cell, change.field)) is not None:
            break
        found[here] = Destination(listing.prefab, keys, listing.target, listing.copies)
        cells = as_dict(lookup(tracer.data(listing.prefab), keys))
        lists_node = lists_node or (here if own else None)
        sets_cell = sets_cell or (here if change.cell in cells else None)
        if change.field in as_dict(cells.get(change.cell)):
            sets_field = here
            break
    if field is not None and field.path in _POSITION and node == 0 and not sets_field:
        raise error("its position is set by whatever spawns it")
    # A node's transform belongs in the file that lists it.
    source = (
        (lists_node or sets_field) if change.cell == "transform" else (sets_field or sets_cell or lists_node)
    )
    targets = [] if field is None else references(field, change.value)
    usable = [place for place in found.values() if all(link_at(place, change, each) for each in targets)]
    if not usable:
        if found:
            fix = "Both must be in one prefab, and have names."
            raise error("no path leads to that entity from here", fix)
        cause = "it is one of several copies, and has no name by which to override it"
        raise error(cause, "Name it in its file.")
    refusals = {each: files.refusal(files.path(each.prefab.file)) for each in usable}
    if not (usable := [each for each in usable if not refusals[each]]):
        fix = "Write the entity as a prefab of the game's own."
        raise error(f"its prefab is {next(iter(refusals.values()))}", fix)
    wanted = found.get(source or ("", 0), usable[-1]).prefab
    # Tuning an orc should not change the other enemies that inherit from the same prefab.
    wanted = derived.get(wanted, wanted)
    return usable, next((at for at, each in enumerate(usable) if each.prefab is wanted), len(usable) - 1)


def link_at(place: Destination, change: UserChange, target: Origin) -> NodeLink | None:
    """A reference of the change's, as the place's prefab would hold it. None if no path there leads to it."""
    assert change.origin is not None
    prefab, node = place.prefab, target.node - (change.origin.node - place.node)
    inside = target._replace(node=change.origin.node) == change.origin and 0 <= node < len(prefab.nodes)
    return NodeLink(node) if inside and names_down(prefab, 0, node) is not None else None


def label(files: GameFiles, change: UserChange, place: Destination | None) -> dict[str, str]:
    """The `file`, and how far a value there has its effect."""
    if change.kind == "attribute":
        return {"file": files.label(files.game_file), "reach": ""}
    file = files.cells[change.cell].file if place is None else place.prefab.file
    reach = "" if place is None or place.copies == 1 else f"all {place.copies} copies"
    if place is not None and not reach and "overrides" in place.keys:
        reach = "as an override"
    return {"file": files.label(files.path(file)), "reach": reach}


def _keys(listing: ListedNode, listed: Any) -> Keys | None:
    if listing.node == listing.target:
        return (*listing.keys, "cells")
    steps = names_down(listing.prefab, listing.node, listing.target)
    return None if steps is None else (*listing.keys, "overrides", override_key(listed, steps))


def _require_not_from_map(
    files: GameFiles, tracer: ListingTracer, tiled: ListedNode, change: UserChange, field: Field | None
) -> None:
    """A map's object may have the value from the prefab of its class, which can be written."""
    inner = [*tracer.trace(tiled.prefab, tiled.target)][1:2]
    if inner and change.cell in inner[0].prefab.nodes[inner[0].target] and field is not None:
        given, inherited = (authored(each.prefab, each.target, field) for each in (tiled, inner[0]))
        placed = inner[0].target == 0 and field.path in _POSITION[:2]
        if not placed and (same(given, inherited) or references(field, inherited)):
            return
    name = files.label(files.path(tiled.prefab.file))
    raise error(f"it comes from the map {show(name)}", "Change it in Tiled.")
