"""Runs every check on a game's folder, and gathers what they find."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cellengine.addons.networking import side_of
from cellengine.addons.networking.plugin import is_networked
from cellengine.core.errors import CellEngineError, Problem, from_game_code
from cellengine.core.game.game import build_game
from cellengine.core.game.migrations import find_steps
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.code import crash, game_frames, problems_of
from cellengine.core.schedule.runner import SystemReport
from cellengine.standard.api import Game
from cellengine.standard.plugins import load_data
from cellengine.tools.check.determinism import unrepeatable
from cellengine.tools.check.portability import unportable
from cellengine.tools.check.rollback import check_rollback
from cellengine.tools.types.generated import stale_files


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    systems: tuple[SystemReport, ...] = ()
    game: Game | None = None

    @property
    def sides(self) -> dict[str, str]:
        """Where each system runs, if the game is networked."""
        networked = self.game.variants.values() if self.game and is_networked(self.game) else ()
        return {each.key: side_of(each) for game in networked for each, _ in game.definitions}


def examine(folder: Path) -> Findings:
    """Load a game as far as it goes, start its worlds, and have each plugin check it."""
    found = Findings()
    with _collecting(found.problems):
        _examine(folder, found)
    # Starting a world meets a bad clip again, without knowing where it was written.
    placed = {problem.cause for problem in found.problems if problem.file}
    found.problems = [problem for problem in found.problems if problem.file or problem.cause not in placed]
    found.problems, found.warnings = _in_order(found.problems), _in_order(found.warnings)
    return found


def _examine(folder: Path, found: Findings) -> None:
    problems, warnings = found.problems, found.warnings
    data = load_data(folder, problems)
    warnings += (*data.warnings, *(() if problems else stale_files(data)))
    check = Check(data.folder, data.config, data.cells, data.prefabs, data.broken_cells, problems, warnings)
    with _collecting(problems):
        game = check.game = found.game = build_game(Game, data, problems)
        problems += (*game.latent_problems, *unrepeatable(game))
        warnings += unportable(game)
        worlds = {}
        for name, variant in game.variants.items():
            worlds[name], listed = variant.new_world(), {system.name for system in found.systems}
            systems = (*found.systems, *(each for each in worlds[name].systems if each.name not in listed))
            found.systems = tuple(sorted(systems, key=lambda system: system.phase == "draw"))
        check.worlds = worlds
    for plugin in data.plugins:
        with _collecting(problems):
            plugin.check(check)
    if check.worlds and not problems:
        with _collecting(problems):
            check_rollback(check)
    for step in find_steps(data.folder, data.config.version, problems, warnings):
        with _collecting(problems):
            step.load()


@contextmanager
def _collecting(problems: list[Problem]) -> Iterator[None]:
    """Turns a CellEngineError, or an exception from the Python of the game or a plugin, into problems."""
    try:
        yield
    except (Exception, SystemExit) as failure:
        if isinstance(failure, CellEngineError) and not from_game_code(failure):
            problems += failure.problems
        elif from_game_code(failure) or game_frames(failure) or isinstance(failure, SystemExit):
            problems += problems_of(failure) or [crash(failure)]
        else:
            raise


def _in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))
