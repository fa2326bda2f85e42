"""Where a game keeps what is one user's on this machine."""

import re
import zlib
from pathlib import Path

import platformdirs

_UNFIT = re.compile(r"|.* |con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)
"""The names that Windows cannot give to a folder."""


def user_folder(game: str) -> Path:
    """It is below the engine's own folder, so that no game's name can reach another program's files."""
    name = re.sub(r"[^\w\- ]", lambda found: f"%{ord(found[0]):02x}", game)
    if _UNFIT.fullmatch(name) or len(name.encode()) > 100:
        name = f"{name[:20]}%{zlib.crc32(name.encode()):08x}"
    return platformdirs.user_data_path("cellengine", appauthor=False) / "games" / name
