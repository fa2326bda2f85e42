"""Backs up a file that is about to be replaced, as NAME.1.bak, NAME.2.bak and so on. Backups are never
deleted.
"""

import filecmp
import os
import re
import shutil
import warnings
from contextlib import suppress
from pathlib import Path

from cellengine.core.errors import CellEngineWarning
from cellengine.core.parsing import filesystem

_LONGEST_NAME = 240
"""The most bytes of a name to keep, which leaves room for ".N.bak" within the usual limit of 255."""


def back_up(path: Path) -> Path:
    """Back up a file and return the backup's path, reusing one that has the same content. Raises OSError.

    `path` must then be replaced and not written in place, as the backup may be a hard link to it.
    """
    name = os.fsencode(path.name)[:_LONGEST_NAME].decode(errors="ignore")
    numbered = re.compile(rf"{re.escape(name)}\.([1-9][0-9]*)\.bak")
    matches = filter(None, map(numbered.fullmatch, os.listdir(path.parent)))
    earlier = {int(match[1]): path.with_name(match[0]) for match in matches}
    filecmp.clear_cache()  # It trusts sizes and times, which a quick rewrite leaves the same.
    for _, backup in sorted(earlier.items(), reverse=True):
        with suppress(OSError):
            if not backup.is_symlink() and filecmp.cmp(path, backup, shallow=False):
                return backup
    number = max(earlier, default=0)
    while True:
        number += 1
        backup = path.with_name(f"{name}.{number}.bak")
        try:
            duplicate(path, backup)
        except FileExistsError:
            continue
        return backup


def duplicate(path: Path, new: Path) -> None:
    """Give the file a second name, or copy it where there are no hard links. `new` must not exist."""
    try:
        os.link(path.resolve(), new)
    except FileExistsError:
        raise
    except OSError:
        with path.open("rb") as source, new.open("xb") as copy:
            try:
                shutil.copyfileobj(source, copy)
                copy.flush()
                filesystem.sync(copy.fileno())
            except BaseException:
                copy.close()
                new.unlink()
                raise


def warn_of_backup(path: Path, backup: Path, kind: str) -> None:
    message = f"{path}: the file that was here is not a {kind}, so it is kept as {backup.name}"
    warnings.warn(message, CellEngineWarning, stacklevel=1)
