"""Finds a game's files among whatever editors and operating systems leave beside them."""

import os
from collections.abc import Collection
from pathlib import Path

from cellengine.core.errors import error

_LITTER_PREFIXES = (".", "~$")
_LITTER_FOLDERS = ("__MACOSX", "__pycache__")


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files at any depth under `folder` whose suffix, in any case, is one of `suffixes` (".json").

    They come sorted, in the same order on every system. Links to folders are followed, once each.
    Raises CellEngineError if a folder cannot be listed.
    """
    endings = tuple(suffix.lower() for suffix in suffixes)
    found: list[Path] = []
    seen: set[str] = set()
    waiting = [folder] if os.path.isdir(folder) else []
    while waiting:
        current = waiting.pop()
        if (real := os.path.realpath(current)) in seen:
            continue
        seen.add(real)
        for path in reversed(_contents(current)):
            if path.name.startswith(_LITTER_PREFIXES) or path.name in _LITTER_FOLDERS:
                continue
            if os.path.isdir(path):
                waiting.append(path)
            elif path.name.lower().endswith(endings):
                found.append(path)
    return sorted(found, key=lambda path: path.parts)


def find_named(folder: Path, names: Collection[str]) -> list[Path]:
    """What `folder` itself holds under one of the lower-case `names`, in any case."""
    return [path for path in _contents(folder) if path.name.lower() in names]


def _contents(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError as failure:
        raise error(
            f"the folder cannot be read: {failure.strerror}", "Check its permissions.", file=str(folder)
        ) from None
