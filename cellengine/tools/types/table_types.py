"""A game's tables as Python classes, and the JSON Schemas of their files."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.schema import WAS
from cellengine.addons.tables.table import DataTable
from cellengine.core.plugin.json_schema import (
    TEXT,
    Schema,
    choice,
    document,
    mapping,
    one_or_listed,
    reference,
)
from cellengine.core.schema.field import Field
from cellengine.tools.types.prefab_schema import LISTED_KEYS, field_schema
from cellengine.tools.types.python_text import camel, class_text, is_attribute, reads_as


def table_classes(
    tables: Mapping[str, TableContents], rows: Mapping[str, str], unused: Callable[[str], str], every: str
) -> Iterator[str]:
    """The classes of each table's `rows`, one for the table, and one called `every` for `world.tables`."""
    wholes = {name: unused(f"{camel(name)}Table") for name in tables}

    def column(field: Field) -> str:
        element = field.element
        one = reads_as(replace(element, shape=(), default=None))
        if element.refers and element.refers.table in rows:
            one = rows[element.refers.table] + (" | None" if not field.item else "")
        depth = len(element.shape) + bool(field.item)
        return "_b.tuple[" * depth + one + ", ...]" * depth

    for name, table in tables.items():
        fields = table.schema.fields.values()
        # A column such as "count" or "title" hides the method of `str`.
        members = [
            (each.name, f"_Fixed[{column(each)}]" + "  # type: ignore" * hasattr(str, each.name), each.doc)
            for each in fields
            if each.name != "key"
        ]
        yield class_text(f"{rows[name]}(_TableRow)", table.schema.cell.doc or f'A row of "{name}".', members)
        arrays = [
            (each.name, f"_npt.NDArray[{f'_np.{each.dtype.name}' if each.is_number else '_t.Any'}]", each.doc)
            for each in fields
            if not hasattr(DataTable, each.name) and each.name not in DataTable.__annotations__
        ]
        yield class_text(f"{wholes[name]}(_DataTable[{rows[name]}])", f'The table "{name}".', arrays)
    members = [(name, wholes[name], "") for name in filter(is_attribute, tables)]
    yield class_text(f"{every}(_Tables)", "The game's tables.", members)


def rows_schema(table: TableContents) -> Schema:
    """Of a YAML or JSON file of rows."""

    def column(field: Field) -> Schema:
        target = table.target(field)
        keys = target.by_key if target and len(target.rows) <= LISTED_KEYS else None
        return {
            "anyOf": [field_schema(field, keys and choice(keys)), {"type": "null"}],
            "description": field.doc,
        }

    columns = {name: column(field) for name, field in table.schema.fields.items()}
    row = mapping({WAS: one_or_listed(TEXT), **columns, **dict.fromkeys(table.schema.keys, TEXT)})
    rows = {
        "type": ["object", "array", "null"],
        "items": reference("row"),
        "patternProperties": {r"^(x-|\$schema$)": {}},
        "additionalProperties": reference("row"),
    }
    return document(f"The rows of {table.name}", rows, row=row)
