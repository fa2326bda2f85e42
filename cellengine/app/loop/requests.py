"""Quick saves and quick loads, which a system asks for with the event `loop_request`."""

import re
import warnings
from pathlib import Path

from cellengine.app.known_saves import known_saves
from cellengine.app.replacing import load_into
from cellengine.core.errors import CellEngineError, CellEngineWarning, error, from_game_code, show
from cellengine.core.save.load import load_state, loading
from cellengine.standard.api import World

REQUEST = "loop_request"
_SLOT = re.compile(r"[\w-]{1,60}")


def slot_path(saves: Path, slot: str, field: str | None = None) -> Path:
    """The file of the save with this name. Raises CellEngineError."""
    if not _SLOT.fullmatch(slot):
        fix = "Use up to 60 letters, digits, dashes and underscores."
        raise error(f"{show(slot)} cannot name a slot", fix, field=field)
    return saves / f"{slot}.json"


def save_or_load(world: World, action: str, slot: str, saves: Path) -> None:
    """A failure is only a warning, because the game in progress is worth more than the file."""
    path = slot_path(saves, slot, f"{REQUEST}.slot")
    try:
        if action == "save":
            known_saves(world).save(path)
        else:
            state = load_state(path, world.game.save_schema, world.game.migrations)
            with loading(path):
                load_into(world, state, keep_input=True)
            known_saves(world).loaded(path)
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        warnings.warn(f"the quick {action} failed: {failure}", CellEngineWarning, stacklevel=1)
