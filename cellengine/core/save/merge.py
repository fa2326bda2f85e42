"""Merges many exports into a few, which load faster: reading time depends mostly on the number of columns."""

from collections.abc import Iterable
from typing import Any

import orjson


def merge_exports(texts: Iterable[bytes]) -> list[Any]:
    """Merge JSON exports, and return one parsed export per schema. Ids inside json values are not renumbered.

    Raises ValueError, TypeError, LookupError or AttributeError for one that `export` cannot have written.
    """
    merged: dict[bytes, Any] = {}
    for text in texts:
        export = orjson.loads(text)
        entities, cells = export.pop("entities"), export["cells"].values()
        if entities != [*range(1, len(entities) + 1)] or not {*export.pop("chosen")} <= {*entities}:
            raise ValueError("its entities are not numbered from 1")
        ids = [cell.pop("ids") for cell in cells]
        fields = [
            [(each.pop("data"), each.pop("out_of_range", ())) for each in cell["fields"].values()]
            for cell in cells
        ]
        # With the ids and data popped, only the schema is left, and that is the key to group by.
        whole = merged.setdefault(orjson.dumps(export), export)
        if whole is export:
            _give_empty_columns(whole)
        start, size = len(whole["entities"]), len(entities)
        whole["entities"] += range(start + 1, start + size + 1)
        for cell, own, columns in zip(whole["cells"].values(), ids, fields, strict=True):
            cell["ids"] += _shifted(own, start, size)
            for field, (data, outside) in zip(cell["fields"].values(), columns, strict=True):
                if type(data) is not list or len(data) != len(own):
                    raise ValueError("a column has the wrong length")
                linked = field.get("of", field["type"]) == "entity"
                field["data"] += _shifted(data, start, size) if linked else data
                if outside:
                    field.setdefault("out_of_range", []).extend(_shifted(outside, start, size))
    return list(merged.values())


def _give_empty_columns(schema: Any) -> None:
    schema["entities"], schema["chosen"] = [], []
    for cell in schema["cells"].values():
        cell["ids"] = []
        for field in cell["fields"].values():
            field["data"] = []


def _shifted(ids: Any, start: int, size: int) -> Any:
    if type(ids) is list:
        return [_shifted(each, start, size) for each in ids]
    if type(ids) is not int or not 0 <= ids <= size:
        raise ValueError("an id is not of this export")
    return ids and ids + start
