"""Runs every check on a game's folder, and gathers what they find."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cellengine.addons.networking import side_of
from cellengine.addons.networking.plugin import instance_configs, is_networked, net_config
from cellengine.core.errors import CellEngineError, Problem, from_game_code
from cellengine.core.game.migrations import find_steps
from cellengine.core.plugin.code import crash, problems_of
from cellengine.core.schedule.report import SystemReport
from cellengine.standard.api import Game, load
from cellengine.standard.plugins import load_data
from cellengine.tools.check.colliders import idle_colliders
from cellengine.tools.check.counting import uncounted
from cellengine.tools.check.determinism import unrepeatable
from cellengine.tools.check.grid import examine_grids
from cellengine.tools.check.motion import examine_motion
from cellengine.tools.check.portals import examine_portals
from cellengine.tools.check.sides import unsent_reads
from cellengine.tools.check.textures import examine_assets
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
        return {
            definition.key: side_of(definition) for game in networked for definition, _ in game.definitions
        }


def examine(folder: Path) -> Findings:
    found = Findings()
    with _noting(found, folder):
        # The data is read on its own first, for what it can tell even of a game that does not load.
        data = load_data(folder, found.problems)
        found.warnings += (*data.warnings, *uncounted(data), *idle_colliders(data))
        if not found.problems:
            found.warnings += stale_files(data)
        for problems, doubts in (examine_assets(data), examine_grids(data)):
            found.problems += problems
            found.warnings += doubts
        examine_motion(data, found.problems, found.warnings)
        for step in find_steps(data.folder, data.config.version, found.problems, found.warnings):
            with _noting(found, data.folder):
                step.load()
        with _noting(found, data.folder):
            found.game = load(data.folder)
            found.warnings += (*found.game.warnings, *unsent_reads(found.game))
            found.problems += (*found.game.latent_problems, *unrepeatable(found.game))
            found.systems = found.game.new_world().systems
            if instance_configs(found.game):
                _examine_instances(found.game, found)
            if is_networked(found.game):
                from cellengine.net.accounts.login import (
                    find_hook,  # Every command would load the network code.
                )

                find_hook(found.game, net_config(found.game).session)
    found.problems, found.warnings = _in_order(found.problems), _in_order(found.warnings)
    return found


def _examine_instances(game: Game, found: Findings) -> None:
    worlds = {name: game.instance(name).new_world() for name in instance_configs(game)}
    for world in worlds.values():
        found.warnings += unsent_reads(world.game)
        listed = {system.name for system in found.systems}
        found.systems += tuple(system for system in world.systems if system.name not in listed)
    found.systems = tuple(sorted(found.systems, key=lambda system: system.phase == "draw"))
    examine_portals(game, worlds, found.problems, found.warnings)


@contextmanager
def _noting(found: Findings, folder: Path) -> Iterator[None]:
    """Turns a mistake of the game's that is raised into problems."""
    try:
        yield
    except (Exception, SystemExit) as failure:
        if from_game_code(failure) or isinstance(failure, SystemExit):
            found.problems += problems_of(failure) or [crash(failure)]
        elif isinstance(failure, CellEngineError):
            # Starting a world meets a bad clip again, without knowing where it was written.
            known = {problem.cause for problem in found.problems}
            found.problems += [
                problem for problem in failure.problems if problem.cause not in known or problem.file
            ]
        else:
            raise


def _in_order(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.file or "", problem.line or 0))
