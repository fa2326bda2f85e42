"""Reads a save's file into a state that fits the game."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cellengine.core.errors import CellEngineError, error, from_game_code
from cellengine.core.save.disk import read_save_text
from cellengine.core.save.schema import MigrationStep, SaveSchema
from cellengine.core.save.state import State


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Adds the file's name to any error, and turns a MemoryError into a CellEngineError."""
    try:
        yield
    except MemoryError:
        raise error("there is not enough memory to load it", "Free some.", file=str(path)) from None
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        raise failure.located(file=str(path)) from None


def load_state(path: Path, schema: SaveSchema, steps: Sequence[MigrationStep]) -> State:
    """Read a save and migrate it to today's game. Raises CellEngineError, or whatever a migration step
    raises.
    """
    # A game that starts afresh needs neither.
    from cellengine.core.save.migrate import migrate
    from cellengine.core.save.reader import read_save

    with loading(path):
        return migrate(read_save(read_save_text(path), schema), schema, steps, str(path))
