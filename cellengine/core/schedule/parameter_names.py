"""Works out which cell a parameter stands for, when it has a name such as `t` or `vel`."""

import ast
import difflib
import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from types import FunctionType

from cellengine.core.parsing.python_source import function_node, stored_names
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.quick_dataclass import dataclass

HINT, PLAIN, ANNOTATED = 1, 2, 3
"""How strongly a parameter points to a cell: by a letter or two, by a word or its start, or by its type."""

_ALSO_CALLED = {"transform": "position"}
_IN_A_ROW = "abcdefghijklmn xyz"


@dataclass(frozen=True)
class Evidence:
    """Which cell one parameter may stand for. `possible` has the cells with all the `fields` used on it."""

    strength: Mapping[str, int]
    fields: tuple[str, ...]
    possible: frozenset[str]


def find_evidence(
    method: FunctionType, names: Sequence[str], offered: Sequence[str], cells: Mapping[str, Cell]
) -> dict[str, Evidence]:
    """For each parameter in `names`, how well it fits each of the `offered` cells."""
    parameters, used = inspect.signature(method).parameters, _attributes(inspect.unwrap(method))
    fields = {cell: set(cells[cell].fields) if cell in cells else set() for cell in offered}
    # In update(self, a, b) the letters are only a sequence, and hint at no cell.
    counting = len(names) > 1 and all(len(name) == 1 for name in names) and "".join(names) in _IN_A_ROW
    found = {}
    for name in names:
        types = re.findall(r"(\w+?)(?:Arrays)?\b(?!\.)", str(parameters[name].annotation))
        annotated = [cell for cell in offered if _letters(cell) in map(_letters, types)]
        strength = {
            cell: 0 if counting or annotated else _likeness(name, cell, fields[cell]) for cell in offered
        }
        # A field that none of the cells has is a misspelling, which is reported as one.
        known = tuple(field for field in used.get(name, ()) if any(field in each for each in fields.values()))
        possible = [cell for cell in offered if fields[cell].issuperset(known)] or offered
        found[name] = Evidence(strength | dict.fromkeys(annotated, ANNOTATED), known, frozenset(possible))
    return found


def _attributes(function: FunctionType) -> dict[str, list[str]]:
    """The attributes that a function uses on each name, leaving out names that its body rebinds."""
    node = function_node(function) if isinstance(function, FunctionType) else None
    body = node.body if isinstance(node, ast.FunctionDef) else []
    parts = [part for statement in body for part in ast.walk(statement)]
    reused = stored_names(*body) | {part.arg for part in parts if isinstance(part, ast.arg)}
    used: dict[str, list[str]] = {}
    for part in parts:
        if isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name):
            used.setdefault(part.value.id, []).append(part.attr)
    return {name: attributes for name, attributes in used.items() if name not in reused}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _likeness(name: str, cell: str, fields: Collection[str]) -> int:
    short, words = _letters(name).rstrip("0123456789"), re.split(r"[\W_]+", cell.lower())
    spellings = (_letters(cell), _ALSO_CALLED.get(cell, ""))
    if not short:
        return 0
    if any(spelling.startswith(short) for spelling in spellings):
        return PLAIN if len(short) > 1 else HINT
    if difflib.get_close_matches(name, [cell], cutoff=0.8):
        return 0  # More likely a typo than a choice.
    initials = "".join(word[:1] for word in words)
    if short == initials or short in words or not set(spellings).isdisjoint(filter(None, name.split("_"))):
        return PLAIN
    shortened = re.match(".*".join(map(re.escape, short)), spellings[0])
    return HINT if shortened or (len(name) > 1 and name in fields) else 0


def contradicts(evidence: Mapping[str, Evidence], bound: Mapping[str, str]) -> str | None:
    """A parameter whose name, annotation or fields say that it is not the cell that it is `bound` to."""
    bound_to = {cell: evidence[name] for name, cell in bound.items()}
    for name, cell in bound.items():
        own = evidence[name]
        if cell not in own.possible and any(
            other not in bound_to or cell in bound_to[other].possible for other in own.possible
        ):
            return name
        for other in own.possible:
            rival = bound_to.get(other)
            held = rival and (rival.possible == {other} or rival.strength[other] >= own.strength[other])
            if own.strength[other] > own.strength[cell] and not held:
                return name
    return None


def match_by_name(evidence: Mapping[str, Evidence]) -> dict[str, str]:
    """Pair parameters with cells where each is clearly the other's best match. Returns the
    cell by parameter.
    """
    matched: dict[str, str] = {}
    while True:
        pairs = {
            (name, cell): own.strength[cell]
            for name, own in evidence.items()
            for cell in own.possible
            if name not in matched and cell not in matched.values() and own.strength[cell]
        }
        clear = {
            name: cell
            for (name, cell), strength in pairs.items()
            if all(
                rival < strength for pair, rival in pairs.items() if (pair[0] == name) != (pair[1] == cell)
            )
        }
        if not clear:
            return matched
        matched |= clear
