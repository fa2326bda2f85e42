"""Attaches the browser inspector to a loop."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

from cellengine.app.inspection.recognise import recognise
from cellengine.app.loop.loop import Loop
from cellengine.app.loop.notice import summary
from cellengine.app.loop.tool import Tool
from cellengine.compiler.native.function import warm_up
from cellengine.core.errors import error, show
from cellengine.tools.inspector.controller import Controller
from cellengine.tools.inspector.painter import Painter
from cellengine.tools.inspector.requests import (
    Attribute,
    DragStep,
    Edit,
    LookRequest,
    PageCommand,
    PageRequest,
    Pick,
    PictureRequest,
    WriteRequest,
    checked,
)
from cellengine.tools.inspector.server import PageServer, Reply, describe
from cellengine.tools.inspector.viewer import FrameCopy, Viewer
from cellengine.tools.inspector.work_queue import WorkQueue
from cellengine.tools.reload.reloader import Reloader

T = TypeVar("T")
SHARE = 0.1
"""The share of the game's thread that the panels may take. The picture may take as much again."""
IDLE_SECONDS = 3.0
"""After this long without a request, no page is taken to be open."""
_PAUSED = "Paused at the last good tick. Undo or change what caused this, then resume."


class Inspector:
    """Serves the inspector's page for a loop, on 127.0.0.1, until it is closed. Use it with `with`.

    Make it, and close it, on the loop's thread. It answers while the loop is in `play`, `advance` or `run`.
    A `port` of 0 is any free one. Raises CellEngineError if the port cannot be had. With a `reloader`, the
    game is reloaded whenever the page has written one of its files. While a page is open, each tick costs a
    snapshot; otherwise one is taken each second.
    """

    def __init__(self, loop: Loop, *, port: int = 0, reloader: Reloader | None = None) -> None:
        if not isinstance(loop, Loop):
            raise error(f"Inspector was given {show(loop)}", "Give a cellengine.Loop.")
        warm_up("cellengine.draw")  # Or else the first picture would hold the game up.
        self._loop, self._bridge = loop, _ThreadBridge(loop, reloader)
        try:
            self._server = PageServer(port, self._bridge.answer)
        except BaseException:
            self._bridge.close()
            raise
        loop.add_tool(self._bridge)

    @property
    def url(self) -> str:
        """The page's address. It holds this run's token: whoever has it can change the world."""
        return self._server.url

    def close(self) -> None:
        """Tell open pages that the game has ended, and stop serving. Closing twice is harmless."""
        self._close("")

    def __enter__(self) -> Self:
        """Calls `close` when the block ends."""
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        self._close(describe(failure) if isinstance(failure, Exception) else "")

    def __repr__(self) -> str:
        state = f"on port {self._server.port}" if self._bridge in self._loop.tools else "closed"
        return f"<Inspector of {self._loop.world.game.name!r}, {state}>"

    def _close(self, failure: str) -> None:
        if self._bridge in self._loop.tools:
            self._loop.remove_tool(self._bridge)
            unsaved = ""
            try:
                unsaved = self._bridge.close()
            finally:
                self._server.close(failure, unsaved)


class _ThreadBridge(Tool):
    """`answer` runs on the server's thread, and queues work for `frame` to do on the game's."""

    def __init__(self, loop: Loop, reloader: Reloader | None = None) -> None:
        recognise(loop.world)
        self._loop, self._controller, self._reloader = loop, Controller(loop), reloader
        self._painter = Painter()
        # Separate queues, so that a slow picture delays neither the panels nor a command.
        self._commands, self._looks, self._pictures = WorkQueue(None), WorkQueue(SHARE), WorkQueue(SHARE)
        self._crash: Exception | None = None

    def frame(self) -> None:
        watching = min(self._commands.idle_for, self._looks.idle_for) < IDLE_SECONDS
        if self._controller.timeline.watching != watching:
            self._controller.timeline.watching = watching
            self._controller.end_drag()
        self._commands.run(paused=self._loop.paused)
        if (crash := self._crash) is not None:
            self._crash = None
            raise crash
        self._looks.run(paused=self._loop.paused)
        self._pictures.run(paused=self._loop.paused)

    def before_step(self) -> None:
        controller, loop = self._controller, self._loop
        controller.end_drag()
        controller.editor.history.forget_later_ticks()
        # With nobody looking and no work to lose, a failure ends the run as it would without the inspector.
        needed = (
            controller.timeline.watching
            or controller.editor.history.steps
            or self._commands.idle_for < IDLE_SECONDS
        )
        self.recovery = _PAUSED if needed and not loop.networked else ""

    def loaded(self) -> None:
        self._controller.editor.history.freeze()
        recognise(self._loop.world)

    def after_step(self) -> None:
        # A game that cannot keep up has long frames of many ticks, and the tree should not wait for one.
        self._looks.run(paused=False)

    def reloaded(self) -> None:
        self._controller.reloaded()

    def close(self) -> str:
        """Returns a message that says where unsaved changes were kept, if there were any."""
        self._painter.close()
        self._controller.end_drag()
        try:
            self._controller.timeline.close()
        finally:
            unsaved = self._controller.workspace.close()
        return unsaved

    async def answer(self, ask: str, given: dict[str, Any]) -> Reply:
        controller, world = self._controller, self._loop.world
        match ask:
            case "look":
                look = checked(LookRequest, given)
                return await _on(self._looks, lambda: controller.look(look)), b""
            case "picture":
                return await self._picture(checked(PictureRequest, given))
            case "pick":
                at = checked(Pick, given)
                found = await _on(self._commands, lambda: Viewer(world, at.shot).pick(at.x, at.y))
                return {"entity": found}, b""
        changes: dict[str, tuple[type[PageRequest], Callable[[Any], Any]]] = {
            "edit": (Edit, controller.edit),
            "attribute": (Attribute, controller.set_attribute),
            "command": (PageCommand, controller.command),
            "move": (DragStep, controller.move),
            "write": (WriteRequest, self.write),
        }
        if ask in changes:
            kind, work = changes[ask]
            return await self._change(partial(work, checked(kind, given))), b""
        raise error(f"{show(ask)} is not something that can be asked")

    def write(self, write: WriteRequest) -> dict[str, Any]:
        """The result's `effect` says when the game has what was written."""
        result = self._controller.write(write)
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

    async def _change(self, work: Callable[[], T]) -> T:
        def guarded() -> T:
            if self._crash is not None:
                raise self._crash
            was_interrupted = self._loop.world.interrupted
            try:
                return work()
            except Exception as failure:
                # A tick that failed and could not be taken back ends the run, whoever asked for it.
                if self._loop.world.interrupted and not was_interrupted:
                    self._crash = failure
                raise

        return await _on(self._commands, guarded)

    async def _picture(self, shot: PictureRequest) -> Reply:
        def capture() -> tuple[FrameCopy, object, bool]:
            return self._controller.viewer(shot).capture(), self._loop.world.game.assets, self._loop.paused

        copy, assets, still = await _on(self._pictures, capture)
        painted = await asyncio.to_thread(
            self._painter.paint, copy.frame, copy.static, assets, lossless=still
        )
        return {**copy.about, "type": painted.media_type, "note": painted.note}, painted.file


async def _on(queue: WorkQueue, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(queue.submit(work))
