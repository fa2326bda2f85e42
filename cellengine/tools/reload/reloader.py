"""Hot reload: brings a running loop up to date with its game's files, all or nothing."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, Self

from cellengine.app.inspection.recognise import recognise
from cellengine.app.loop.loop import Loop
from cellengine.app.loop.notice import in_full, summary
from cellengine.app.loop.tool import Tool
from cellengine.app.replay.recording import Recorder
from cellengine.core.errors import CellEngineError, error, printable, show
from cellengine.core.plugin.code import forget_packages, importing_afresh
from cellengine.standard.api import load
from cellengine.tools.reload.pictures import redrawing, unreadable
from cellengine.tools.reload.swap import swapping
from cellengine.tools.reload.watcher import Watcher

_REFUSED = "Not reloaded. The game goes on as it was."


class Reloader:
    """Inside a `with`, reloads the loop's game whenever its files change. `reload` does so by hand.

    `services` are those that the world was made with.
    """

    def __init__(self, loop: Loop, *, services: Mapping[str, Any] | None = None) -> None:
        if not isinstance(loop, Loop):
            raise error(f"{show(loop)} is not a loop", "Pass a cellengine.Loop.")
        self._loop, self._services = loop, loop.world.services.given if services is None else services
        self._folder = loop.world.game.folder
        self._absolute = self._folder.absolute()
        self._packages: list[str] = []
        self._excused = unreadable(loop.world)
        self._watch = _ReloadTool(loop, self._reload)
        recognise(loop.world)

    def __repr__(self) -> str:
        doing = "watching" if self._watch in self._loop.tools else "not watching"
        return f"<Reloader of {self._loop.world.game.name!r}: {doing}>"

    @property
    def error(self) -> str | None:
        """While watching: what the window shows of a bad edit or of a system that raised, or None."""
        return self._loop.notice or None

    def reload(self) -> None:
        """Load the files now. Raises what `load` or `load_world` would, and then nothing has changed."""
        stamps = self._watch.watcher.stamps()
        self._reload(lambda: False)
        self._watch.watcher.done(stamps)

    def __enter__(self) -> Self:
        if any(isinstance(tool, _ReloadTool) for tool in self._loop.tools):
            raise error("the loop is being watched already", "Use one Reloader, in one with.")
        self._require_reloadable()
        self._watch.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.close()

    def _require_reloadable(self) -> None:
        if self._loop.networked:
            raise error("the loop runs a networked game, whose peers would not follow", "Run it on its own.")
        if self._loop.world.hooks.of(Recorder):
            cause = "the world is being recorded, and a replay runs on one version of a game"
            raise error(cause, "Close the recording first.")

    def _reload(self, overtaken: Callable[[], bool]) -> None:
        """`overtaken` says whether the files have changed while they were being read."""
        loop, world = self._loop, self._loop.world
        world.schedule.require_idle("reload")
        self._require_reloadable()
        if loop.mid_tick:
            loop.step()
        old = world.game
        with ExitStack() as stack:
            packages = stack.enter_context(importing_afresh())
            # Problems name files as the game was named, unless the working directory has changed since.
            game = load(self._folder if self._folder.absolute() == self._absolute else self._absolute)
            if old.config.variant is not None:
                game = game.instance(old.config.variant)
            if overtaken():
                raise _OvertakenError
            stack.enter_context(swapping(world, game, self._services))
            stack.enter_context(redrawing(world, old, self._excused))
        forget_packages(self._packages)
        self._packages = packages
        loop.reloaded()


class _OvertakenError(Exception):
    """What was read may be a mixture of two versions, and the later one is on its way."""


class _ReloadTool(Tool):
    """Reloads between frames, and keeps the game alive through whatever goes wrong."""

    recovery = "Paused until the next edit."

    def __init__(self, loop: Loop, reload: Callable[[Callable[[], bool]], None]) -> None:
        self._loop, self._reload = loop, reload
        self.watcher = Watcher(loop.world.game.folder, loop.saves, loop.world.game.data.read_at)

    def start(self) -> None:
        self.watcher.start()
        self._loop.add_tool(self)

    def close(self) -> None:
        self.watcher.close()
        self._loop.remove_tool(self)
        self.notice = ""

    def frame(self) -> None:
        try:
            self.watcher.check()
        except CellEngineError as failure:
            self._refuse(failure)
        if self._loop.mid_tick or not (edits := self.watcher.edits()):
            return
        try:
            self._reload(self.watcher.overtaken)
        except _OvertakenError:
            return
        except (Exception, SystemExit) as failure:
            if not self.watcher.overtaken():
                self.watcher.done()
                self._refuse(failure)
            return
        self.watcher.done()
        more = f" and {len(edits) - 3} more" if len(edits) > 3 else ""
        _report(printable(f"Reloaded at tick {self._loop.world.tick}: {', '.join(edits[:3])}{more}"))

    def reloaded(self) -> None:
        self.notice = ""

    def loaded(self) -> None:
        recognise(self._loop.world)

    def _refuse(self, failure: BaseException) -> None:
        _report(f"{in_full(failure)}\n{_REFUSED}")
        self.notice = f"{_REFUSED}\n{summary(failure, self._loop.world.game.folder)}"


def _report(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
