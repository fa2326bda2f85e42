"""Matches the parameters of a system's methods to its cells."""

import difflib
import inspect
import re
from collections.abc import Mapping, Sequence

from cellengine.core.errors import error
from cellengine.core.schedule.parameter_names import (
    ANNOTATED,
    PLAIN,
    Evidence,
    contradicts,
    find_evidence,
    match_by_name,
)
from cellengine.core.schema.cell import Cell
from cellengine.core.store.query import Terms

Arguments = tuple[str, ...]
"""For each parameter after `self`: a cell, a resource, or ENTITY."""

ENTITY = ""
_ID_NAMES = ("e", "eid", "ent", "entity", "entity_id", "id")


def _parameters(system: type, method: str) -> list[str] | None:
    """The names of a method's positional parameters after `self`, or None if it takes `*args`."""
    function = inspect.getattr_static(system, method)
    if (
        not inspect.isfunction(function)
        or inspect.isgeneratorfunction(function)
        or inspect.iscoroutinefunction(function)
    ):
        raise error(
            "it must be an ordinary method", f"Write def {method}(self, ...), with no yield or async."
        )
    parameters = list(inspect.signature(function).parameters.values())
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return None
    if not parameters:
        raise error("it does not take self", f"Write def {method}(self, ...).")
    if any(p.kind is p.KEYWORD_ONLY and p.default is p.empty for p in parameters):
        raise error("it has a keyword-only parameter", "Remove the * from its parameters.")
    return [p.name for p in parameters[1:] if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def bind_update(
    system: type, method: str, terms: Terms, resources: tuple[str, ...], cells: Mapping[str, Cell]
) -> Arguments:
    """Choose the cell or resource for each parameter of `update` or `update_all`: the one that it names or
    abbreviates, or else the one in its position. Raises CellEngineError if that is unclear.
    """
    given = _parameters(system, method)
    listed = tuple(terms.readable)
    with_fields = tuple(name for name in listed if name not in cells or cells[name].fields)
    needed = [name for name in terms.cells if name in with_fields]
    if given is None:
        return terms.cells + terms.optional
    unknown = [name for name in given if name not in listed + resources]
    missing = [name for name in needed if name not in given]
    if not unknown and not missing:
        return tuple(given)
    taken = [name for name in given if name in listed + resources]
    wanted = ", ".join(dict.fromkeys(("self", *needed, *terms.optional, *taken)))
    free = [name for name in listed if name not in given]
    evidence = find_evidence(inspect.getattr_static(system, method), unknown, free, cells)
    named = match_by_name({name: own for name, own in evidence.items() if name not in cells})
    for order in (listed, with_fields, terms.cells, tuple(needed)):
        pairs = list(zip(given, order, strict=False))
        mixed = len(unknown) < len(given)
        if len(given) == len(order) and all(_stands_for(*pair, mixed, cells) for pair in pairs):
            placed = {name: cell for name, cell in pairs if name in unknown and cell in free}
            if (odd := contradicts(evidence, placed)) is None:
                return order
            named = _with_the_rest(named, placed, evidence)
            if len(named) < len(unknown) or not set(missing) <= set(named.values()):
                fix = f"Name the parameters after the cells, in any order: def {method}({wanted})."
                raise error(_mismatch(odd, placed[odd], evidence[odd], cells), fix)
            break
    if len(named) == len(unknown) and set(missing) <= set(named.values()):
        return tuple(named.get(name, name) for name in given)
    unclear = [name for name in unknown if name not in named]
    cause = (
        f'its parameter "{unclear[0]}" is not one of its cells'
        if unclear
        else f'it does not take "{next(name for name in missing if name not in named.values())}"'
    )
    raise error(cause, f"Write def {method}({wanted}), or change the cells.")


def _with_the_rest(
    named: dict[str, str], placed: dict[str, str], evidence: Mapping[str, Evidence]
) -> dict[str, str]:
    """Extend the matches by name in `named` to all parameters, or return `named` if that is not safe.

    Unmatched parameters keep the cell in their position, and one last parameter may get the cell left over.
    """
    plain = all(
        evidence[name].strength[cell] >= PLAIN for name, cell in named.items() if cell != placed[name]
    )
    kept = {name: cell for name, cell in placed.items() if cell in evidence[name].possible}
    bound = {name: cell for name, cell in kept.items() if cell not in named.values()} | named
    names = [name for name in placed if name not in bound]
    left = [cell for cell in placed.values() if cell not in bound.values()]
    if plain and len(names) == len(left) == 1 and left[0] in evidence[names[0]].possible:
        bound[names[0]] = left[0]
    return named if len(bound) < len(placed) or contradicts(evidence, bound) else bound


def _mismatch(name: str, cell: str, evidence: Evidence, cells: Mapping[str, Cell]) -> str:
    opening = f'its parameter "{name}" is in the place of "{cell}"'
    if cell not in evidence.possible:
        lacking = next(
            field for field in evidence.fields if cell not in cells or field not in cells[cell].fields
        )
        return f'{opening}, which has no field "{lacking}"'
    likeliest = max(sorted(evidence.possible), key=evidence.strength.__getitem__)
    return f'{opening}, but seems to stand for "{likeliest}"'


def _stands_for(name: str, cell: str, mixed: bool, cells: Mapping[str, Cell]) -> bool:
    if name in cells:
        return name == cell
    if re.sub(r"\W+", "_", cell).startswith(name.strip("_")) or len(name) <= 2:
        return True
    # Treat the name as a typo if other parameters are named after their cells, or if it is close to a cell's
    # name.
    return not mixed and not difflib.get_close_matches(name, cells, cutoff=0.8)


def bind_plugin_hook(system: type, method: str, offered: Sequence[str]) -> Arguments:
    """The parameters of a hook that a plugin calls: the first few of those `offered`, under any names."""
    given = _parameters(system, method)
    if given and len(given) > len(offered):
        fix = f"Write def {method}({', '.join(['self', *offered])})."
        raise error(f'it has the parameter "{given[len(offered)]}"', fix)
    return tuple(offered if given is None else given)


def bind_hook(
    system: type, method: str, terms: Terms, resources: tuple[str, ...], cells: Mapping[str, Cell]
) -> Arguments:
    """Choose what to pass to each parameter of `start`, `on_enter` or `on_exit`. A hook may take any of the
    system's cells, and the last two may have one other parameter, which gets the entity's id.
    """
    given = _parameters(system, method) or []
    offered = (*terms.readable, *resources)
    unknown = [name for name in given if name not in offered]
    if unknown and method == "start":
        raise error(f'it has the parameter "{unknown[0]}"', "Write def start(self).")
    free = [name for name in terms.readable if name not in given]
    evidence = find_evidence(inspect.getattr_static(system, method), unknown, free, cells)
    # A parameter is certainly a cell if fields are used on it or its annotation names one. Otherwise its name
    # is taken for a cell only if there is another parameter that could be the id.
    certain = [name for name, own in evidence.items() if own.fields or ANNOTATED in own.strength.values()]
    likely = [name for name in unknown if len(unknown) > 1 and name not in _ID_NAMES]
    named = match_by_name({name: evidence[name] for name in certain + likely if name not in cells})
    for name in certain:
        left = evidence[name].possible.difference(named.values())
        if name not in named and name not in cells and len(left) == 1:
            (named[name],) = left
    others = [name for name in unknown if name not in named]
    unclear = [
        name
        for name in others
        if name in certain
        or difflib.get_close_matches(name, cells, cutoff=0.8)
        or (
            named
            and name not in _ID_NAMES[1:]
            and any(evidence[name].strength[cell] for cell in free if cell not in named.values())
        )
    ]
    if len(others) > 1 or unclear:
        wanted = ", ".join(("self", *terms.cells))
        raise error(
            f'its parameter "{(unclear or others)[-1]}" is not one of its cells',
            f"Write def {method}(self, eid) or def {method}({wanted}).",
        )
    return tuple(name if name in offered else named.get(name, ENTITY) for name in given)
