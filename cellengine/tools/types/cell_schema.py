"""The JSON Schema of a cell file."""

from cellengine.addons.tables.schema import HEADER_KEYS
from cellengine.core.plugin.json_schema import Schema, choice, document, one_or_listed, options, reference
from cellengine.core.schema import cell_file, cell_file_field
from cellengine.core.schema.field import ITEM_TYPES, TYPES
from cellengine.core.schema.reference import REFERENCE_TYPES


def cell_schema(*, of_table: bool = False) -> Schema:
    """`of_table` gives that of a table's schema, which has more types and other keys."""
    references, header = (REFERENCE_TYPES, HEADER_KEYS) if of_table else (("row",), cell_file.HEADER_KEYS)
    described = "|".join(key[1:] for key in header)
    number, length = {"type": "number"}, {"type": "integer", "minimum": 1}
    field = options(cell_file_field.FIELD_KEYS, type=choice(TYPES + references), min=number, max=number)
    field["properties"]["shape"] = one_or_listed(length)
    item = options(cell_file_field.ITEM_KEYS, type=choice(ITEM_TYPES + references), min=number, max=number)
    item["properties"]["shape"] = one_or_listed(length)
    field["properties"]["of"] = {
        "anyOf": [choice(ITEM_TYPES + references[1:]), item | {"type": "object", "required": ["type"]}]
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
        **options(header),
        "type": "object",
        "propertyNames": {"pattern": rf"^(\$({described})|[^_$0-9 .-][^ .-]*)$"},
        "additionalProperties": reference("field"),
    }
    return document("A cellengine table" if of_table else "A cellengine cell", cell, field=value)
