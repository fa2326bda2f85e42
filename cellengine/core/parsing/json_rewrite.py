"""Changes one field's default in the text of a cell's file, and leaves every other character alone."""

import re
from collections.abc import Iterator

import orjson

from cellengine.core.errors import error, show
from cellengine.core.parsing.json_reader import TOKEN
from cellengine.core.parsing.names import normal


def default_of(text: str, field: str) -> str:
    """The default as it is written, or "" if the field gives none. Raises CellEngineError."""
    start, end = _place(text, field)
    return text[start:end]


def with_default(text: str, field: str, literal: str) -> str:
    """A cell file's text with a field's default set to `literal`. `text` must be valid JSON. Raises
    CellEngineError.
    """
    start, end = _place(text, field)
    return text[:start] + (', "default": ' if start == end else "") + literal + text[end:]


def _place(text: str, field: str) -> tuple[int, int]:
    """The range of a field's default in the text. If it has none, an empty range where one would go."""
    fields = _members(text, 0)
    if field not in fields:
        raise error(f"the file has no field {show(field)}", "Start the game again, or use --watch.")
    if text[fields[field][0]] != "{":
        return fields[field]
    options = _members(text, fields[field][0])
    return options.get("default", (options["type"][1], options["type"][1]))


def _members(text: str, start: int) -> dict[str, tuple[int, int]]:
    """Where each value is in the object at `start`."""
    tokens, found = TOKEN.finditer(text, start), {}
    next(tokens)
    while (key := next(tokens)["token"]) != "}":
        if key != ",":
            next(tokens)
            found[normal(orjson.loads(key))] = _extent(tokens)
    return found


def _extent(tokens: Iterator[re.Match[str]]) -> tuple[int, int]:
    first = last = next(tokens)
    depth = int(first["token"] in ("{", "["))
    while depth:
        last = next(tokens)
        depth += (last["token"] in ("{", "[")) - (last["token"] in ("}", "]"))
    return first.start("token"), last.end("token")
