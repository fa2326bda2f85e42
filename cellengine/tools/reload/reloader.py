"""Hot reload: brings a running loop up to date with its game's files, all or nothing."""

import sys
import time
from collections.abc import Mapping
from typing import Any, Self

from cellengine.addons.networking.plugin import is_networked
from cellengine.app.inspection.recognise import recognise
from cellengine.app.loop.loop import Loop
from cellengine.app.loop.notice import in_full, summary
from cellengine.app.loop.tool import Tool
from cellengine.app.replay.recording import Recorder
from cellengine.core.errors import CellEngineError, Problem, error, printable, show
from cellengine.core.game.data import read_data
from cellengine.core.game.game import build_game
from cellengine.core.plugin.code import forget_packages, importing_afresh
from cellengine.core.plugin.plugin import Plugins
from cellengine.standard.api import Game
from cellengine.standard.plugins import ALWAYS_ON, OPTIONAL
from cellengine.tools.reload.pictures import redraw, unreadable
from cellengine.tools.reload.swap import swapping
from cellengine.tools.reload.watcher import Watcher

_REFUSED = "Not reloaded. The game goes on as it was."


class Reloader:
    """Inside a `with`, reloads the loop's game whenever its files or those of its plugins change.

    While it watches, each tick costs a snapshot, and a system that raises pauses the loop. `services`
    replaces those that the world was made with. Entering raises CellEngineError if the loop is watched
    already, is a network client's or server's, or is being recorded.
    """

    def __init__(self, loop: Loop, *, services: Mapping[str, Any] | None = None) -> None:
        if not isinstance(loop, Loop):
            raise error(f"{show(loop)} is not a loop", "Pass a cellengine.Loop.")
        self._loop = loop
        self._tool = _ReloadTool(loop, loop.world.services.given if services is None else services)

    def __repr__(self) -> str:
        doing = "watching" if self._tool in self._loop.tools else "not watching"
        return f"<Reloader of {self._loop.world.game.name!r}: {doing}>"

    @property
    def error(self) -> str | None:
        """While watching: what the window shows of a bad edit or of a system that raised, or None."""
        return self._loop.notice or None

    def reload(self) -> None:
        """Load the files now, watching or not. It costs about as much as `load` and `load_world` together.

        Raises what those would, and then nothing has changed.
        """
        self._tool.watcher.begin_reading()
        self._tool.reload(watched=False)

    def __enter__(self) -> Self:
        """Watches the files until the block ends."""
        if any(isinstance(tool, _ReloadTool) for tool in self._loop.tools):
            raise error("the loop is being watched already", "Use one Reloader, in one with.")
        self._tool.require_reloadable()
        self._tool.watcher.start()
        self._loop.add_tool(self._tool)
        return self

    def __exit__(self, *_: object) -> None:
        self._tool.watcher.close()
        self._loop.remove_tool(self._tool)
        self._tool.notice = ""


class _ReloadTool(Tool):
    """Does the reloading. In a loop, it reloads between frames and keeps the game alive through failures."""

    recovery = "Paused until the next edit."

    def __init__(self, loop: Loop, services: Mapping[str, Any]) -> None:
        game = loop.world.game
        self._loop, self._world, self._services = loop, loop.world, services
        self._folder, self._absolute = game.folder, game.folder.absolute()
        self._packages: list[str] = []
        self._unreadable = unreadable(loop.world)
        self.watcher = Watcher(game.folder, loop.saves, game.data.read_at)
        self.watcher.include(game.data.plugin_folders, game.assets.readers, game.data.read_at)
        recognise(loop.world)

    def require_reloadable(self) -> None:
        if self._loop.networked:
            raise error("the loop runs a networked game, whose peers would not follow", "Run it on its own.")
        if is_networked(self._world.game):
            from cellengine.net.server.sessions import Sessions  # Other games need not load the network.

            if self._world.hooks.of(Sessions):
                raise error("the world has a server, whose clients would not follow", "Close it first.")
        if self._world.hooks.of(Recorder):
            cause = "the world is being recorded, and a replay runs on one version of a game"
            raise error(cause, "Close the recording first.")

    def reload(self, *, watched: bool) -> None:
        """If the edit was `watched`, and the files change again while they are read, it gives up."""
        world, old = self._world, self._world.game
        world.schedule.require_idle("reload")
        self.require_reloadable()
        if self._loop.mid_tick:
            self._loop.step()
        with importing_afresh() as packages:
            game = self._load()
            if old.config.variant is not None:
                game = game.instance(old.config.variant)
            if (now := game.assets.translator) and (before := old.assets.translator):
                now.take_over(before)
            if watched and self.watcher.changed_again():
                raise error("the files changed while they were read")
            with swapping(world, game, self._services):
                redraw(world, old, self._unreadable)
        forget_packages(self._packages)
        self._packages, self.notice = packages, ""
        self.watcher.done()
        self._loop.reloaded()

    def _load(self) -> Game:
        """As `load`. A newly listed plugin is watched even if it fails, as the next edit may fix it."""
        plugins, problems, began = Plugins(ALWAYS_ON, OPTIONAL), list[Problem](), time.time_ns()
        # Problems name files as the game was named, unless the working directory has changed since.
        folder = self._folder if self._folder.absolute() == self._absolute else self._absolute
        try:
            data = read_data(folder, plugins, problems)
        finally:
            files = (file for modules in plugins.modules.values() for file in modules.values())
            folders = [file.parent for file in files if file.name == "plugin.py"]
            folders += [plugin.folder for plugin in plugins if plugin.name in plugins.modules]
            self.watcher.include(folders, (), began)
        self.watcher.include((), (suffix for plugin in plugins for suffix in plugin.asset_readers()), began)
        return build_game(Game, data, problems)

    def frame(self) -> None:
        try:
            self.watcher.check()
        except CellEngineError as failure:
            self._refuse(failure)
        if self._loop.mid_tick or not (edits := self.watcher.edits()):
            return
        try:
            self.reload(watched=True)
        except (Exception, SystemExit) as failure:
            # Otherwise it may have read a mixture of two versions, and the later one is tried next.
            if not self.watcher.changed_again():
                self.watcher.done()
                self._refuse(failure)
            return
        more = f" and {len(edits) - 3} more" if len(edits) > 3 else ""
        report = f"Reloaded at tick {self._world.tick}: {', '.join(edits[:3])}{more}"
        print(printable(report), file=sys.stderr, flush=True)

    def loaded(self) -> None:
        recognise(self._world)

    def _refuse(self, failure: BaseException) -> None:
        print(f"{in_full(failure)}\n{_REFUSED}", file=sys.stderr, flush=True)
        self.notice = f"{_REFUSED}\n{summary(failure, self._world.game.folder)}"
