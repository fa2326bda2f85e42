"""Where a game keeps what is one user's on this machine."""

import re
from pathlib import Path

import platformdirs


def user_folder(game: str) -> Path:
    """It is below the engine's own folder, so that no game's name can reach another program's files."""
    name = re.sub(r"[^\w\- ]", lambda found: f"%{ord(found[0]):02x}", game)[:100]
    return platformdirs.user_data_path("cellengine", appauthor=False) / "games" / name
