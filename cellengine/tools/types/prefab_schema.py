"""The JSON Schema of a prefab, with a game's own cells and prefabs."""

import math
from collections.abc import Iterable, Mapping

from cellengine.core.parsing.tree import Node
from cellengine.core.plugin.json_schema import (
    COLOR,
    NULL,
    TEXT,
    Schema,
    choice,
    document,
    listed,
    mapping,
    one_or_listed,
    options,
    reference,
    with_anchor_holders,
)
from cellengine.core.prefab import source
from cellengine.core.prefab.catalog import PrefabKey
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field

LISTED_KEYS = 2000
"""The keys of a longer table are not listed as choices."""
_TRUTHS = [
    spelt
    for word in ("true", "false", "yes", "no", "y", "n", "on", "off")
    for spelt in (word, word.title(), word.upper())
]


def prefab_schema(
    cells: Mapping[str, Cell], prefabs: Iterable[str], added: Mapping[str, PrefabKey]
) -> Schema:
    held = {name: cell for name, cell in cells.items() if cell.kind == "cell"}
    steps = {
        name: mapping({field.name: {"type": "number"} for field in cell.fields.values() if _counts(field)})
        for name, cell in held.items()
    }
    node = options(
        source.NODE_KEYS | dict.fromkeys(added, Node),
        name=TEXT,
        prefab={"anyOf": [choice(prefabs), NULL]},
        cells=reference("cells"),
        children=listed(reference("child")),
        overrides=mapping({}, reference("cells")),
        offset=mapping(steps),
        was=one_or_listed(TEXT),
        **{name: {**options(key.fields), "required": list(key.required)} for name, key in added.items()},
    )
    return document(
        "A cellengine prefab",
        with_anchor_holders(_without(node, "count", "offset")),
        child=_without(node, *added, "was"),
        cells=mapping({name: _cell(cell) for name, cell in held.items()}),
    )


def _without(node: Schema, *keys: str) -> Schema:
    return mapping({key: value for key, value in node["properties"].items() if key not in keys})


def _counts(field: Field) -> bool:
    return field.type in INTEGER_TYPES + FLOAT_TYPES and not field.shape


def _cell(cell: Cell) -> Schema:
    fields = {name: field_schema(field) for name, field in cell.fields.items()}
    return {**mapping({**fields, "eid": {}}), "description": cell.doc}


def field_schema(field: Field, element: Schema | None = None) -> Schema:
    """Of a field's value. `element` replaces what its type allows for one element."""
    schema = element = element or _element(field.element)
    for length in reversed(shape := field.element.shape):
        schema = {"type": "array", "items": schema, "minItems": length, "maxItems": length}
    kind = field.element.type + (str(list(shape)) if shape else "")
    if field.item:
        schema = {"type": ["array", "null"], "items": schema, "maxItems": field.capacity}
        kind = f"A list of up to {field.capacity} {kind}"
    schema = {"anyOf": [element, schema]} if field.shape else schema
    return {**schema, "description": f"{kind}. {field.doc}".strip()}


def _element(field: Field) -> Schema:
    if field.refers and field.refers.keys and len(field.refers.keys) <= LISTED_KEYS:
        return {"enum": [*choice(field.refers.keys)["enum"], "", None]}
    if field.type in INTEGER_TYPES:
        return {"type": "integer", "minimum": field.bounds[0], "maximum": field.bounds[1]}
    if field.type in FLOAT_TYPES:
        ends = {"minimum": field.min, "maximum": field.max}
        finite = {key: end for key, end in ends.items() if end is not None and math.isfinite(end)}
        return {"type": "number", **finite}
    return {
        "bool": {"enum": [True, False, 0, 1, *_TRUTHS]},
        "enum": choice(field.values),
        "str": {"type": [*TEXT["type"], "object"], "required": ["tr"]},
        "color": COLOR,
        "entity": {"type": ["string", "integer", "null"]},
    }.get(field.type, {})
