"""Reads and writes a player's settings.json. No failure of it keeps the game from running."""

import warnings
from pathlib import Path
from typing import Any

import orjson

from cellengine.core.errors import CellEngineError, CellEngineWarning, error
from cellengine.core.parsing.text import read_file_text
from cellengine.core.save.disk import write_keeping


def read_settings(path: Path) -> dict[str, Any]:
    """What the file holds. One that is missing holds nothing, and one that is damaged is also a warning."""
    try:
        return _parsed(path) if path.exists() else {}
    except (CellEngineError, OSError) as failure:
        warn(f"the settings cannot be read, so the defaults are used: {failure}")
        return {}


def write_settings(path: Path, changes: dict[str, Any]) -> bool:
    """Change some keys, or with None drop them, and keep the rest as the file has them now.

    A damaged file is kept as a backup. Returns whether it could be written.
    """
    try:
        stored, damaged = (_parsed(path) if path.exists() else {}), False
    except (CellEngineError, OSError):
        stored, damaged = {}, True
    stored = {name: value for name, value in (stored | changes).items() if value is not None}
    try:
        write_keeping(path, [orjson.dumps(stored, option=orjson.OPT_INDENT_2)], lambda _: damaged)
    except CellEngineError as failure:
        warn(f"the settings will last only until the game closes: {failure}")
        return False
    return True


def warn(message: str) -> None:
    warnings.warn(message, CellEngineWarning, stacklevel=1)


def _parsed(path: Path) -> dict[str, Any]:
    try:
        stored = orjson.loads(read_file_text(path))
    except orjson.JSONDecodeError as failure:
        raise error(f"it is not JSON: {failure.msg}", file=str(path), line=failure.lineno) from None
    if not isinstance(stored, dict):
        raise error("it is not a JSON object", file=str(path))
    return stored
