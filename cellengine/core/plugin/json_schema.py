"""Builds the parts of the JSON Schemas that `cellengine types` writes."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

import pydantic

from cellengine.core.parsing.tree import Node
from cellengine.core.schema.color import Color

Schema = dict[str, Any]

# Draft 7 is the newest that VS Code's JSON and YAML support both read in full.
DRAFT = "http://json-schema.org/draft-07/schema#"
NULL: Schema = {"type": "null"}
TEXT: Schema = {"type": ["string", "number", "boolean"]}
"""YAML's unquoted `1` or `no` is text to the engine where text is wanted."""
COLOR: Schema = {
    "anyOf": [
        {"type": "string", "format": "color-hex", "pattern": "^#([0-9a-fA-F]{3,4}|([0-9a-fA-F]{2}){3,4})$"},
        {
            "type": "array",
            "items": {"type": "integer", "minimum": 0, "maximum": 255},
            "minItems": 3,
            "maxItems": 4,
        },
    ]
}


def mapping(properties: Mapping[str, Schema], others: Schema | bool = False) -> Schema:
    """A mapping with these keys. It may also be empty, which YAML reads as null."""
    return {"type": ["object", "null"], "properties": dict(properties), "additionalProperties": others}


def listed(item: Schema) -> Schema:
    return {"type": ["array", "null"], "items": item}


def one_or_listed(item: Schema) -> Schema:
    return {"anyOf": [item, listed(item)]}


def choice(names: Iterable[str]) -> Schema:
    """One of the names, also as YAML reads it where it looks like a number."""
    names = list(names)
    numbers = [int(name) for name in names if name.isascii() and name.isdigit()]
    return {"enum": [*dict.fromkeys([*names, *numbers])]} if names else {"not": {}}


def options(keys: Mapping[str, Any], **given: Schema) -> Schema:
    """A mapping made from the annotations that the engine reads it with. `given` replaces some of those."""
    return mapping({key: given[key] if key in given else annotated(kind) for key, kind in keys.items()})


def annotated(annotation: Any) -> Schema:
    """What pydantic makes of an annotation. One that it cannot describe allows anything."""
    if annotation is Color:
        return COLOR
    if annotation is Node or Color in get_args(annotation):
        return {}
    try:
        schema = pydantic.TypeAdapter(annotation).json_schema()
    except (pydantic.PydanticUserError, NameError):
        return {}
    simple: Schema = _as_draft_7(schema, schema.pop("$defs", {}))
    return simple


def _as_draft_7(part: Any, definitions: Mapping[str, Schema]) -> Any:
    """Pydantic's schema in draft 7, with references inlined. A recursive one allows anything."""
    if isinstance(part, list):
        return [_as_draft_7(each, definitions) for each in part]
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("$ref"), str):
        name = reference.rpartition("/")[2]
        others = {key: value for key, value in definitions.items() if key != name}
        return _as_draft_7(definitions.get(name, {}), others)
    # The engine refuses a key that a model does not have.
    closed = {"additionalProperties": False} if part.get("type") == "object" and "properties" in part else {}
    return closed | {
        "items" if key == "prefixItems" else key: _as_draft_7(value, definitions)
        for key, value in part.items()
    }


def document(title: str, schema: Schema, **definitions: Schema) -> Schema:
    return {"$schema": DRAFT, "title": title, **schema, "definitions": definitions}


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def with_anchor_holders(schema: Schema) -> Schema:
    return {**schema, "patternProperties": {"^x-": {}}}
