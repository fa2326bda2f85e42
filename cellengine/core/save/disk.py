"""Writes files atomically, and reads saves within the size limit."""

import contextlib
import errno
import gzip
import itertools
import json
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing import filesystem
from cellengine.core.save.backup import back_up, warn_of_backup
from cellengine.core.save.kinds import has_content, is_art, is_save
from cellengine.core.save.write_order import WriteTicket

if sys.platform != "win32":
    import fcntl

_GZIP_MARK = b"\x1f\x8b"
_WRITE_BEHIND = 2**21
_GZIP_LEVEL = 3
_TRUSTED_BYTES = 64 * 2**20
"""How much of a gzip file is kept in memory before its full size is known to be within the limit."""
_PIECE = 2**20
_OPENING = re.compile(r'\s*+\{\s*+"')
_ZEROS = bytes(8)
"""A run of zero bytes too long for JSON in any encoding, which marks a damaged file."""


def as_path(path: Any) -> Path:
    name = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        name = ""
    if not name or "\0" in name:
        raise error(f"{show(path)} is not a file's path", 'Pass one such as "saves/a.json".')
    return Path(name)


def write_save(path: Path, pieces: Iterable[bytes], before_replace: Callable[[], None] | None = None) -> None:
    """Write a save atomically, gzipped if the name ends in .gz. Refuses one that would be too large to load.

    `before_replace` handles the existing file. Without it, a file that is not a save is backed up, with a
    warning.
    """
    pieces = _limited(pieces, path)
    pieces = _compressed(pieces) if path.suffix.lower() == ".gz" else pieces
    if before_replace is not None:
        write_whole(path, pieces, before_replace)
    elif backup := write_keeping(path, pieces, lambda old: not is_save(old)):
        warn_of_backup(path, backup, "save")


def write_picture(path: Path, data: bytes) -> None:
    """Write a picture atomically. An existing file that the engine did not draw is backed up,
    with a warning.
    """
    if backup := write_keeping(path, [data], is_art):
        warn_of_backup(path, backup, "screenshot or a movie")


def write_keeping(path: Path, pieces: Iterable[bytes], wanted: Callable[[Path], bool]) -> Path | None:
    """Write a file atomically, first backing up the existing one if `wanted(path)`. Returns the backup, if
    any.
    """
    backup = None

    def keep() -> None:
        nonlocal backup
        if has_content(path) and wanted(path):
            backup = back_up(path)

    write_whole(path, pieces, keep)
    return backup


def _limited(pieces: Iterable[bytes], path: Path) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > limits.SAVE_BYTES:
            raise _too_large(path, "would be", "Mark the fields that can be worked out again as transient.")
        yield piece


def _compressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(_GZIP_LEVEL, wbits=16 + zlib.MAX_WBITS)
    yield from map(packer.compress, pieces)
    yield packer.flush()


def write_whole(
    path: Path, pieces: Iterable[bytes], before_replace: Callable[[], None] | None = None
) -> None:
    """Write a file atomically, through a temporary file and a rename. Raises CellEngineError.

    `before_replace` is called once the new content is safely on the disk.
    """
    try:
        with WriteTicket(path):
            _replace(path, pieces, before_replace)
    except OSError as failure:
        if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            fix = "Free some space."
        elif filesystem.is_in_use(failure):
            fix = "Close any program that has it open, and check its permissions."
        else:
            fix = "Check the path and its permissions."
        cause = f"the file cannot be written: {failure.strerror or failure}"
        raise error(
            cause, f"{fix} Any earlier file of this name is still whole.", file=str(path)
        ) from failure


def _replace(path: Path, pieces: Iterable[bytes], before_replace: Callable[[], None] | None) -> None:
    target = Path(os.path.realpath(path))
    old = replaceable(target, path)
    target.parent.mkdir(parents=True, exist_ok=True)
    file, temporary = _claim(target, 0o600 if old else 0o666)
    try:
        _write(file, pieces)
        if old:
            _inherit(temporary, old)
        filesystem.sync(file.fileno())
        if before_replace:
            before_replace()
        if sys.platform == "win32":
            file.close()
        filesystem.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                file.close()
            if file.closed or _is_at(file.fileno(), temporary):
                temporary.unlink()
        raise
    finally:
        with contextlib.suppress(OSError):
            file.close()
    _sync_folder(target.parent)


def _write(file: BinaryIO, pieces: Iterable[bytes]) -> None:
    """Write the pieces, flushing to the disk along the way so that the final sync has little to wait for."""
    sent = 0
    for piece in pieces:
        file.write(piece)
        if hasattr(os, "posix_fadvise") and (size := file.tell() - sent) > _WRITE_BEHIND:
            file.flush()
            with contextlib.suppress(OSError):
                # On Linux this starts writing the range out, and does not wait.
                os.posix_fadvise(file.fileno(), sent, size, os.POSIX_FADV_DONTNEED)
            sent += size
    file.flush()


def replaceable(target: Path, path: Path) -> os.stat_result | None:
    """Check that `target` may be replaced, and return its stat, or None if it does not exist. Raises
    CellEngineError, which calls the file `path`.
    """
    try:
        old = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(old.st_mode):
        raise error("it is not an ordinary file", "Give the name of a file.", file=str(path))
    if not os.access(target, os.W_OK):
        raise error("the file is read-only", "Change its permissions, or use another name.", file=str(path))
    return old


def _inherit(temporary: Path, old: os.stat_result) -> None:
    """Copy the old file's owner and mode to the new one. Failures are ignored: only root may change the
    owner, and some file systems have no modes.
    """
    if sys.platform != "win32":
        for owner in (old.st_uid, -1):
            with contextlib.suppress(OSError):
                os.chown(temporary, owner, old.st_gid)
    with contextlib.suppress(OSError):
        os.chmod(temporary, stat.S_IMODE(old.st_mode))


def _claim(target: Path, mode: int) -> tuple[BinaryIO, Path]:
    """Create and lock a temporary file beside `target`.

    Names are tried in a fixed order, and a lock ends with its process. So a file left by a killed writer is
    found and removed, while one that is still being written is left alone.
    """
    numbers = itertools.count()
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    while True:
        temporary = target.with_name(f".{target.name[:50]}.{next(numbers)}.tmp")
        _remove_if_abandoned(temporary)
        try:
            descriptor = os.open(temporary, flags, mode)
        except FileExistsError:
            continue
        if sys.platform != "win32":
            # Going on without the lock is safe: where locking fails, no other writer can lock and remove this
            # file.
            with contextlib.suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        if _is_at(descriptor, temporary):
            return open(descriptor, "wb"), temporary
        os.close(descriptor)


def _remove_if_abandoned(temporary: Path) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            temporary.unlink()  # Windows refuses while the file is open.
        else:
            descriptor = os.open(temporary, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _is_at(descriptor, temporary):
                    temporary.unlink()
            finally:
                os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


def _sync_folder(folder: Path) -> None:
    """Sync a folder so that a rename in it survives a crash. Does nothing where the system cannot do that."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        return
    try:
        filesystem.sync(descriptor)
    except OSError as failure:
        if failure.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def read_save_text(path: Path) -> bytes:
    """The file's bytes, unpacked if they are gzip, whatever the name. Raises CellEngineError."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise error("it is not an ordinary file", "Give the name of a save.")
        with path.open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limits.SAVE_BYTES:
                raise _too_large(path, "is", "Check that it is a save.")
            if (head := file.read(_PIECE)).startswith(_GZIP_MARK):
                return _unpack(file, path)
            _check_opening(head)
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, zlib.error, EOFError) as failure:
        raise error(f"the compressed file is damaged: {failure}", "Load an earlier save.") from None
    except OSError as failure:
        fix = "Check the path." if isinstance(failure, FileNotFoundError) else "Check its permissions."
        raise error(f"the file cannot be read: {failure.strerror}", fix) from None


def _unpack(file: BinaryIO, path: Path) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 4))
    stated = int.from_bytes(file.read(), "little")
    file.seek(0)
    with gzip.GzipFile(fileobj=file) as stream:
        _check_opening(stream.read(_PIECE))
        stream.seek(0)
        size = len(text := stream.read(min(_TRUSTED_BYTES, limits.SAVE_BYTES + 1)))
        # The size in the gzip trailer may be too low, so it is used only to refuse a file early, never to
        # accept it.
        if size == _TRUSTED_BYTES and stated > limits.SAVE_BYTES:
            raise _too_large(path, "is damaged or, unpacked,", "Load an earlier save.")
        while size <= limits.SAVE_BYTES and (more := stream.read1(_PIECE)):
            _refuse_zeros(more)
            size += len(more)
        if size > limits.SAVE_BYTES:
            raise _too_large(path, "is, unpacked,", "Check that it is a save.")
        if size == len(text):
            return text
        stream.seek(0)
        return stream.read(size)


def _check_opening(head: bytes) -> None:
    """Refuse a large file from its first bytes if it is plainly not a save. Small files are left to the
    parser, whose errors are more exact.
    """
    if len(head) == _PIECE:
        if not _OPENING.match(head.decode(json.detect_encoding(head), "replace")):
            raise error("this is not a cellengine save", "Give the file that world.save() wrote.")
        _refuse_zeros(head)


def _refuse_zeros(piece: bytes) -> None:
    if b"\0" in piece and _ZEROS in piece:
        raise error("the file is damaged or is no save: it has a run of zero bytes", "Load an earlier save.")


def _too_large(path: Path, verb: str, fix: str) -> CellEngineError:
    return error(
        f"the save {verb} larger than the limit of {limits.SAVE_BYTES >> 20:,} MiB", fix, file=str(path)
    )
