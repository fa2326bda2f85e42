"""What a system may ask of the loop, with the event `loop_request`."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellengine.app.become import become
from cellengine.app.known_saves import known_saves
from cellengine.core.errors import CellEngineError, CellEngineWarning, error, from_game_code, show
from cellengine.core.save.load import load_state, loading

if TYPE_CHECKING:
    from cellengine.app.loop.loop import Loop

REQUEST = "loop_request"
_SLOT = re.compile(r"[\w-]{1,60}")


def slot_path(saves: Path, slot: str, field: str | None = None) -> Path:
    """The file of the save with this name. Raises CellEngineError."""
    if not _SLOT.fullmatch(slot):
        fix = "Use up to 60 letters, digits, dashes and underscores."
        raise error(f"{show(slot)} cannot name a slot", fix, field=field)
    return saves / f"{slot}.json"


def serve(loop: "Loop", request: Any, saves: Path) -> None:
    """A save or a load that fails is a warning: the game in progress is worth more than either."""
    if request.action == "quit":
        loop.stop()
    elif request.action == "speed":
        loop.time_scale = request.speed
    else:
        world, path = loop.world, slot_path(saves, request.slot, f"{REQUEST}.slot")
        try:
            if request.action == "save":
                known_saves(world).save(path)
            else:
                state = load_state(path, world.game.save_schema, world.game.migrations)
                with loading(path):
                    become(world, state, keep_input=True)
                known_saves(world).loaded(path)
        except CellEngineError as failure:
            if from_game_code(failure):
                raise
            warnings.warn(f"the quick {request.action} failed: {failure}", CellEngineWarning, stacklevel=1)
