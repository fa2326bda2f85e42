"""Recognises the other ways in which a cell file might spell a list, and says how to write that one."""

import json
import re

from cellengine.core.errors import error, show
from cellengine.core.parsing.tree import MappingNode, Scalar
from cellengine.core.schema.field import ITEM_TYPES, TYPES

_CAPACITY = re.compile(r"(max)?(len|length|size|items?|count)|max|cap|capacity|limit|bound|list")
_OF = re.compile(r"of|(items?|elem|elements?|value)(type)?")
_IN_TYPE = re.compile(r"(?:list|array|vec|vector) ?(?:[\[<(]|of )\W*(\w+)\W*(\d*)\W*|(\w+) ?\[(\d*)\]", re.I)
_FOR_ITEMS = ("values", "shape", "min", "max")


def refuse_near_miss(field: MappingNode) -> None:
    """Raise CellEngineError if the field is meant as a list, and is not written as one."""
    texts = {key: node.text if isinstance(node, Scalar) else "" for key, node in field.entries.items()}
    plain = {key: re.sub("[-_ ]", "", key.lower()) for key in texts}
    bounds = [key for key in texts if _CAPACITY.fullmatch(plain[key]) and texts[key].isdigit()]
    kinds = [key for key in texts if _OF.fullmatch(plain[key]) and key not in bounds]
    kind = texts.get("type", "")
    of = next((texts[key] for key in kinds), kind)
    capacity = texts["capacity"] if "capacity" in bounds else texts[bounds[0]] if bounds else ""
    line = field.line
    if found := _IN_TYPE.fullmatch(kind):
        cause, of, capacity = (
            f"type {show(kind)} is unknown",
            found[1] or found[3],
            found[2] or found[4] or capacity,
        )
    elif kind != "list":
        meant = [key for key in texts if plain[key] in ("of", "capacity", "list", "maxitems")]
        if not meant or kind not in TYPES:
            return
        cause, line = f"{show(meant[0])} is given, but the type is not list", field.lines[meant[0]]
    elif missing := [key for key in ("of", "capacity") if key not in texts]:
        cause = f"a list needs {' and '.join(map(show, missing))}"
    elif misplaced := [key for key in _FOR_ITEMS if key in texts]:
        example = f'"of": {{"type": {json.dumps(of if of in ITEM_TYPES else "...")}, "{misplaced[0]}": ...}}'
        cause = f'"{misplaced[0]}" describes the items, so it belongs inside "of"'
        raise error(cause, f"Write {example}.", line=field.lines[misplaced[0]])
    else:
        return
    of = of if of in ITEM_TYPES else "i32"
    fix = f'Write {{"type": "list", "of": "{of}", "capacity": {capacity[:9] or 8}}} for a list.'
    array = f'{{"type": "{of}", "shape": [{capacity[:9] or 8}]}}'
    raise error(cause, f'{fix} An array of fixed size is {array}, and "json" holds any data.', line=line)
