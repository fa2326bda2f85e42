"""How a game goes to another process: as the place of its folder, which that process loads once."""

import multiprocessing
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from cellengine.core.errors import CellEngineError, error
from cellengine.core.game.source import LOADED, Digests, GameSource, asset_digests, code_digests
from cellengine.core.version import __version__

_kept: deque[GameSource] = deque(maxlen=16)
"""The games that were last loaded for a pickle. A worker drops its own references after each task."""
_lock = threading.RLock()


class UnavailableGame:
    """Stands for a game or a world that a worker could not load, and raises the reason at any use.

    An exception while a task is unpickled would kill the worker, and a `Pool` would then wait for ever.
    """

    def __init__(self, failure: CellEngineError) -> None:
        vars(self)["_problems"] = failure.problems

    def __setstate__(self, state: object) -> None:
        """Ignore the state of the world that it stands for."""

    def _refuse(self, *_: object) -> NoReturn:
        raise CellEngineError(*vars(self)["_problems"])

    __getattr__ = __setattr__ = __len__ = __iter__ = __reduce_ex__ = _refuse


def reduce_game(load: Callable[[Path], Any], source: GameSource, variant: str | None) -> tuple[Any, ...]:
    """The result of `Game.__reduce__`. Paths are text, so that any platform can at least read them."""
    folders = [str(each) for each in (source.folder, *source.plugins)]
    return _game, (load, __version__, source.token, folders, source.digests(), variant)


def game_with_only(game: Any, systems: tuple[str, ...]) -> Any:
    return game if isinstance(game, UnavailableGame) else game.only(*systems)


def empty_world(kind: type, game: Any) -> Any:
    """A world for `__setstate__` to fill."""
    return game if isinstance(game, UnavailableGame) else object.__new__(kind)


def _game(
    load: Callable[[Path], Any],
    engine: str,
    token: bytes,
    folders: list[str],
    digests: Digests,
    variant: str | None,
) -> Any:
    try:
        with _lock:
            source = LOADED.get(token) or _find_or_load(load, engine, token, folders, digests)
    except CellEngineError as failure:
        if multiprocessing.parent_process() is None:
            raise
        return UnavailableGame(failure)
    return source.games[variant]


def _find_or_load(
    load: Callable[[Path], Any], engine: str, token: bytes, folders: list[str], digests: Digests
) -> GameSource:
    if engine != __version__:
        cause = f"the game was pickled by cellengine {engine}, and this is {__version__}"
        raise error(cause, "Use the same release in each process. To keep a world, use world.save().")
    folder, *plugins = map(Path, folders)
    for known in reversed(list(LOADED.values())):
        if known.games and known.folder == folder and all(digests.values()) and known.digests() == digests:
            return known
    if gone := next((each for each in (folder, *plugins) if not each.is_dir()), None):
        fix = "A pickle holds only the folder's place. Put it back, or use world.save() and load_world()."
        raise error("the pickled game was loaded from this folder, which is gone", fix, file=str(gone))
    _require_same(digests, code_digests(folder, plugins) | asset_digests(folder, plugins))
    source: GameSource = load(folder).source
    _require_same(digests, source.digests())  # A plugin's name may lead elsewhere in this process.
    del LOADED[source.token]
    source.token, LOADED[token] = token, source
    _kept.append(source)
    return source


def _require_same(then: Digests, now: Digests) -> None:
    for file in sorted(then.keys() | now.keys()):
        if then.get(file) != now.get(file):
            what = "been removed" if file not in now else "changed" if file in then else "been added"
            cause = f"the file has {what} since the pickled game was loaded, so results could differ"
            fix = "Load the game again, and send that. To carry a world over an edit, use world.save()."
            raise error(cause, fix, file=file)
