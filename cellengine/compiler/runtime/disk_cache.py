"""Keeps machine code between runs. Any failure just means compiling again.

It lives in the user's cache folder and never in a game's, so a downloaded game cannot bring code for it.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

MAX_FILES = 2000
_DIGEST = hashlib.sha256().digest_size


def folder() -> Path:
    chosen = os.environ.get("CELLENGINE_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("cellengine", appauthor=False)


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    """The code stored under `key`, unless it is missing or damaged."""
    try:
        file = folder() / f"{key}.kernel"
        stored = file.read_bytes()
    except (OSError, RuntimeError):
        return None
    with suppress(OSError):
        os.utime(file)  # A full cache drops what has gone unused longest.
    return stored[_DIGEST:] if stored[:_DIGEST] == _seal(key, stored[_DIGEST:]) else None


def write(key: str, code: bytes) -> None:
    with suppress(OSError, RuntimeError):
        place = folder()
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=place, suffix=".kernel", delete=False) as file:
            file.write(_seal(key, code) + code)
        # Windows refuses this while another process reads the file, which then has the code already.
        os.replace(file.name, place / f"{key}.kernel")
        if len(os.listdir(place)) > MAX_FILES:
            for old in sorted(place.glob("*.kernel"), key=os.path.getmtime)[: -MAX_FILES // 2]:
                old.unlink()
