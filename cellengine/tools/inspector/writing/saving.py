"""Saves the inspected world: when a page asks, and when the run ends with changes that are in no file."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cellengine.app.inspection import patch
from cellengine.app.known_saves import known_saves
from cellengine.core.errors import CellEngineError, error, printable
from cellengine.core.save.backup import back_up
from cellengine.core.save.kinds import has_content, is_save
from cellengine.core.store.allocator import Ids
from cellengine.standard.api import World

_MOST_PRINTED = 10


def require_replaceable(path: Path) -> None:
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise error("the file is a link that leads out of its folder", "Choose another name.", file=str(path))
    if has_content(path) and not is_save(path):
        raise error("the file is not a save", "Choose another name.", file=str(path))


def save_world(world: World, path: Path, held: Ids) -> list[Path]:
    """Returns the backup, if a save was there. The slots that are `held` for undo are free in the file."""
    saves, before = known_saves(world), world.snapshot()
    backups = [back_up(path)] if has_content(path) else []
    saves.loaded(path)
    try:
        patch.release(world.store, held)
        saves.save(path)
    finally:
        world.roll_back(before)
    return backups


def keep_unsaved(world: World, folder: Path, lines: Sequence[str]) -> str:
    """List the changes in a file, beside a save that has them. Returns the message that it printed."""
    shown, ending = len(lines), []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (listed := folder / "unapplied.txt").open("a", encoding="utf-8") as file:
            file.write("\n".join([time.strftime("%Y-%m-%d %H:%M:%S"), *map(printable, lines), "\n"]))
        shown = _MOST_PRINTED
        ending.append(f"They are listed in {listed}")
        if not world.interrupted:
            require_replaceable(path := folder / "unapplied.json")
            known_saves(world).save(path)
            ending.append(f"To go on from this world: --load {path}")
    except (OSError, CellEngineError) as failure:
        ending.append(f"They could not all be kept: {failure}")
    heading = f"Changes made in the inspector that were not applied: {len(lines)}"
    message = "\n".join(map(printable, [heading, *lines[:shown], *["  ..."] * (len(lines) > shown), *ending]))
    with suppress(OSError):  # The terminal may be gone.
        print(message, file=sys.stderr, flush=True)
    return message
