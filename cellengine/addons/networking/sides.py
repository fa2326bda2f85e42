"""Decides whether a system of a networked game is the server's, the clients' or both's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, get_args
from weakref import WeakKeyDictionary

import numpy as np

from cellengine.addons.networking import Side, side_of
from cellengine.core.commands.structure import Structure
from cellengine.core.errors import Problem, show
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.allocator import Ids
from cellengine.core.store.store import Store

SIDES: tuple[Side, ...] = get_args(Side)
CLIENT_SPAWNS: WeakKeyDictionary[Store, list[Ids]] = WeakKeyDictionary()
"""What client systems spawned while each world was made, which a server has no use for."""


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


def call_within(runner: Runner, context: Callable[[], AbstractContextManager[None]]) -> None:
    """Have a system's `start` and its hooks for states run inside `context`."""
    plain = runner.call

    def call(name: str, method: Callable[[], None]) -> None:
        with context():
            plain(name, method)

    vars(runner)["call"] = call


@contextmanager
def noting_client_spawns(structure: Structure, runners: Sequence[Runner]) -> Iterator[None]:
    """Fill CLIENT_SPAWNS, since a world may be given to a server after all its systems have started."""
    clients = [runner for runner in runners if side_of(runner.definition) == "client"]
    calls = 0

    @contextmanager
    def calling() -> Iterator[None]:
        nonlocal calls
        calls += 1
        yield
        calls -= 1

    def noting(spawn: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*arguments: Any) -> Any:
            ids = spawn(*arguments)
            # A runner has a slot while its on_enter or on_exit runs.
            if calls or any(runner.slot for runner in clients):
                CLIENT_SPAWNS.setdefault(structure.store, []).append(np.array(ids, np.int64, ndmin=1))
            return ids

        return noted

    with ExitStack() as undo:
        for runner in clients:
            call_within(runner, calling)
            undo.callback(delattr, runner, "call")
        for name in ("spawn", "spawn_many") if clients else ():
            setattr(structure, name, noting(getattr(structure, name)))
            undo.callback(delattr, structure, name)
        yield
