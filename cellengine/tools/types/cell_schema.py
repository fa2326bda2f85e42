"""The JSON Schema of a cell file."""

from cellengine.core.plugin.json_schema import Schema, choice, document, one_or_listed, options, reference
from cellengine.core.schema import cell_file, cell_file_field
from cellengine.core.schema.field import ITEM_TYPES, TYPES


def cell_schema() -> Schema:
    number, length = {"type": "number"}, {"type": "integer", "minimum": 1}
    field = options(cell_file_field.FIELD_KEYS, type=choice(TYPES), min=number, max=number)
    field["properties"]["shape"] = one_or_listed(length)
    item = options(cell_file_field.ITEM_KEYS, type=choice(ITEM_TYPES), min=number, max=number)
    item["properties"]["shape"] = one_or_listed(length)
    field["properties"]["of"] = {
        "anyOf": [choice(ITEM_TYPES), item | {"type": "object", "required": ["type"]}]
    }
    field |= {"type": "object", "minProperties": 1}
    enum = {"properties": {"type": {"const": "enum"}}, "required": ["type"]}
    # Over a standard cell, a bare list is a colour or an array, and options need no type.
    value = {
        "type": ["number", "string", "boolean", "array", "object"],
        "if": {"type": "object"},
        "then": {**field, "dependencies": {"values": enum, "of": ["capacity"], "capacity": ["of"]}},
    }
    cell = {
        **options(cell_file.HEADER_KEYS),
        "type": "object",
        "propertyNames": {"pattern": r"^(\$(doc|schema|kind|limit|was)|[^_$0-9 .-][^ .-]*)$"},
        "additionalProperties": reference("field"),
    }
    return document("A cellengine cell", cell, field=value)
