"""Decides whether a system of a networked game is the server's, the clients' or both's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cellengine.addons.networking import Side, side_of
from cellengine.core.errors import Problem, show
from cellengine.core.hooks import Hooks, RecordedCommands
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.allocator import Ids

SIDES: tuple[Side, ...] = get_args(Side)


def choose_side(
    definition: Definition, entry: SystemEntry, folders: Sequence[Path], problems: list[Problem]
) -> Side:
    """The first that says of: game.yaml, the class, and the sub-folder of `folders` that the class is in."""
    system, place = definition.system, f"{definition.name}.side"
    marked: Any = getattr(system, "side", None)
    if marked is not None and marked not in SIDES:
        if "side" not in definition.parameters:
            fix = 'Write side = "server", "client" or "shared".'
            problems.append(
                Problem(f"{show(marked)} is not a side", fix, *class_location(system, "side"), place)
            )
        marked = None
    side: Side | None = entry.options.get("side") or marked
    if definition.phase == "draw":
        if side == "server":
            where = (entry.file, entry.line) if "side" in entry.options else class_location(system, "side")
            problems.append(
                Problem("a draw system runs where there is a screen", "Remove it.", *where, place)
            )
        return "client"
    file = Path(class_location(system, "")[0] or "").absolute()
    homes = (name for name in SIDES for folder in folders if file.is_relative_to(folder.absolute() / name))
    return side or next(homes, "server")


class ClientSpawns(Hooks):
    """Records what each client system spawns in `start` and in its hooks for game states.

    With `entity_hooks`, it also records what they spawn in `on_enter` and `on_exit`.
    """

    def __init__(self, *, entity_hooks: bool) -> None:
        self.by_runner: dict[Runner, list[Ids]] = {}
        self._entity_hooks = entity_hooks
        self._calling: list[Runner] = []

    @contextmanager
    def around_call(self, runner: Runner) -> Iterator[None]:
        if side_of(runner.definition) != "client":
            yield
            return
        structure, first = runner.structure, len(runner.structure.queue)
        self._calling.append(runner)
        try:
            yield
        finally:
            self._calling.pop()
        # The commands of `on_enter` and `on_exit` are still waiting when they return.
        for apply, arguments in structure.queue[first:] if self._entity_hooks and not self._calling else ():
            if apply == structure.apply_spawn:
                self.by_runner.setdefault(runner, []).append(np.array(arguments[1], ndmin=1))

    def after_spawn(self, entities: Ids) -> None:
        if self._calling:
            runner = self._calling[0]
            spawned = self.by_runner.setdefault(runner, [])
            if len(spawned).bit_count() == 1:  # Drop the dead whenever the list has doubled.
                spawned[:] = [ids for ids in spawned if runner.store.allocator.slots(ids).any()]
            spawned.append(entities)

    def allows_bulk(self, commands: RecordedCommands) -> bool:
        return True
