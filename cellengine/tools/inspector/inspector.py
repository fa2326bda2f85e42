"""Attaches the browser inspector to a loop."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from cellengine.app.inspection.recognise import recognise
from cellengine.app.loop.loop import Loop
from cellengine.app.loop.notice import summary
from cellengine.app.loop.tool import Tool
from cellengine.core.errors import error, show
from cellengine.draw.columns import kernels
from cellengine.tools.inspector.desk import Desk
from cellengine.tools.inspector.painter import Painter
from cellengine.tools.inspector.requests import (
    Attribute,
    DragStep,
    Edit,
    LookRequest,
    PageCommand,
    PageRequest,
    Pick,
    Shot,
    WriteRequest,
    checked,
)
from cellengine.tools.inspector.server import PageServer, Reply, describe
from cellengine.tools.inspector.viewer import Sight, Viewer
from cellengine.tools.inspector.work_queue import WorkQueue
from cellengine.tools.reload.reloader import Reloader

T = TypeVar("T")
SHARE = 0.1
"""Of the game's thread: this much for the panels, and as much again for the picture."""
PATIENCE = 3.0
"""After this many seconds without a question, nobody is looking."""
_PAUSED = "Paused at the last good tick. Undo or change what caused this, then resume."


class Inspector:
    """Serves the inspector's page for a loop, on 127.0.0.1, until it is closed. Use it with `with`.

    Make it, and close it, on the loop's thread. It answers while the loop is in `play`, `advance` or `run`.
    A `port` of 0 is any free one. Raises CellEngineError if the port cannot be had. With a `reloader`, the
    game is reloaded whenever the page has written one of its files.
    """

    def __init__(self, loop: Loop, *, port: int = 0, reloader: Reloader | None = None) -> None:
        if not isinstance(loop, Loop):
            raise error(f"Inspector was given {show(loop)}", "Give a cellengine.Loop.")
        kernels().warm_up()  # Or else the first picture would hold the game up.
        self._loop, self._host = loop, _ThreadBridge(loop, reloader)
        try:
            self._server = PageServer(port, self._host.answer)
        except BaseException:
            self._host.close()
            raise
        loop.add_tool(self._host)

    @property
    def url(self) -> str:
        """The page's address. It holds this run's token: whoever has it can change the world."""
        return self._server.url

    def close(self) -> None:
        """Tell open pages that the game has ended, and stop serving. Closing twice is harmless."""
        self._close("")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        self._close(describe(failure) if isinstance(failure, Exception) else "")

    def __repr__(self) -> str:
        state = f"on port {self._server.port}" if self._host in self._loop.tools else "closed"
        return f"<Inspector of {self._loop.world.game.name!r}, {state}>"

    def _close(self, failure: str) -> None:
        if self._host in self._loop.tools:
            self._loop.remove_tool(self._host)
            unsaved = ""
            try:
                unsaved = self._host.close()
            finally:
                self._server.close(failure, unsaved)


class _ThreadBridge(Tool):
    """Where the two threads meet: `answer` runs on the server's, and leaves errands for `frame`."""

    def __init__(self, loop: Loop, reloader: Reloader | None = None) -> None:
        recognise(loop.world)
        self._loop, self._desk, self._reloader = loop, Desk(loop), reloader
        self._painter = Painter()
        # Apart, so that a dear picture holds up neither the tree nor what the user has just asked for.
        self._orders, self._looks, self._pictures = WorkQueue(None), WorkQueue(SHARE), WorkQueue(SHARE)
        self._crash: Exception | None = None

    def frame(self) -> None:
        watching = min(self._orders.idle_for, self._looks.idle_for) < PATIENCE
        if self._desk.timeline.watching != watching:
            self._desk.timeline.watching = watching
            self._desk.end_drag()
        self._orders.run(paused=self._loop.paused)
        if (crash := self._crash) is not None:
            self._crash = None
            raise crash
        self._looks.run(paused=self._loop.paused)
        self._pictures.run(paused=self._loop.paused)

    def before_step(self) -> None:
        desk, loop = self._desk, self._loop
        desk.end_drag()
        desk.editor.history.forget_later_ticks()
        # With nobody looking and no work to lose, a failure ends the run as it would without the inspector.
        needed = desk.timeline.watching or desk.editor.history.steps or self._orders.idle_for < PATIENCE
        self.recovery = _PAUSED if needed and not loop.networked else ""

    def loaded(self) -> None:
        self._desk.editor.history.freeze()
        recognise(self._loop.world)

    def after_step(self) -> None:
        # A game that cannot keep up has long frames of many ticks, and the tree should not wait for one.
        self._looks.run(paused=False)

    def reloaded(self) -> None:
        self._desk.reloaded()

    def close(self) -> str:
        """Returns what has become of unsaved changes."""
        self._painter.close()
        self._desk.end_drag()
        try:
            self._desk.timeline.close()
        finally:
            unsaved = self._desk.workspace.close()
        return unsaved

    async def answer(self, ask: str, given: dict[str, Any]) -> Reply:
        desk, world = self._desk, self._loop.world
        match ask:
            case "look":
                look = checked(LookRequest, given)
                return await _on(self._looks, lambda: desk.look(look)), b""
            case "picture":
                return await self._picture(checked(Shot, given))
            case "pick":
                at = checked(Pick, given)
                found = await _on(self._orders, lambda: Viewer(world, at.shot).pick(at.x, at.y))
                return {"entity": found}, b""
        changes: dict[str, tuple[type[PageRequest], Callable[[Any], Any]]] = {
            "edit": (Edit, desk.edit),
            "attribute": (Attribute, desk.set_attribute),
            "command": (PageCommand, desk.command),
            "move": (DragStep, desk.move),
            "write": (WriteRequest, self.write),
        }
        if ask in changes:
            kind, work = changes[ask]
            return await self._change(partial(work, checked(kind, given))), b""
        raise error(f"{show(ask)} is not something that can be asked")

    def write(self, write: WriteRequest) -> dict[str, Any]:
        """The result's `effect` says when the game has what was written."""
        result = self._desk.write(write)
        needed = result["files"] and not write.preview and write.what != "world"
        return result | {"effect": self._reload() if needed else ""}

    def _reload(self) -> str:
        if self._reloader is None:
            return "The game reads it at its next start, or at once under --watch."
        try:
            self._reloader.reload()
        except (Exception, SystemExit) as failure:  # Loading runs the game's own code.
            return f"The game could not be reloaded:\n{summary(failure, self._loop.world.game.folder)}"
        return "The game has been reloaded with it."

    @property
    def _broken(self) -> bool:
        return self._loop.world.interrupted

    async def _change(self, work: Callable[[], T]) -> T:
        def guarded() -> T:
            if self._crash is not None:
                raise self._crash
            was_broken = self._broken
            try:
                return work()
            except Exception as failure:
                # A tick that failed and could not be taken back ends the run, whoever asked for it.
                if self._broken and not was_broken:
                    self._crash = failure
                raise

        return await _on(self._orders, guarded)

    async def _picture(self, shot: Shot) -> Reply:
        def see() -> tuple[Sight, Path, int, bool]:
            world, sight = self._loop.world, self._desk.viewer(shot).sight()
            return sight, world.game.assets.roots[0], self._desk.edition, self._loop.paused

        sight, assets, edition, still = await _on(self._pictures, see)
        painted = await asyncio.to_thread(
            self._painter.paint, sight.frame, sight.static, assets, edition, lossless=still
        )
        return {**sight.about, "type": painted.media_type, "note": painted.note}, painted.file


async def _on(errands: WorkQueue, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(errands.submit(work))
