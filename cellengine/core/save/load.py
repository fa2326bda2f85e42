"""From a file to a state that fits the game."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cellengine.core.errors import CellEngineError, error, from_game_code
from cellengine.core.save.disk import read_save_text
from cellengine.core.save.migrate import migrate
from cellengine.core.save.reader import read_save
from cellengine.core.save.schema import MigrationStep, SaveSchema
from cellengine.core.save.state import State


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Names the file in what goes wrong. That includes a save within the limits, but too large for memory."""
    try:
        yield
    except MemoryError:
        raise error("there is not enough memory to load it", "Free some.", file=str(path)) from None
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        problems = (dataclasses.replace(item, file=item.file or str(path)) for item in failure.problems)
        raise CellEngineError(*problems) from None


def load_state(path: Path, schema: SaveSchema, steps: Sequence[MigrationStep]) -> State:
    """Raises CellEngineError, or whatever a step raises."""
    with loading(path):
        return migrate(read_save(read_save_text(path), schema), schema, steps, str(path))
