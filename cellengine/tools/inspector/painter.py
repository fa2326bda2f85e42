"""Turns frames into picture files in a process of its own.

A software rasteriser holds the interpreter's lock while it works, so a thread would still stall the game.
The process also keeps its GL context, and any crash of the driver, away from the game's window. It reads no
files: it asks the game for each picture and material, so it shows those of any plugin.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from cellengine.core.errors import CellEngineError, error
from cellengine.draw.backend import Backend
from cellengine.draw.frame import Frame, Run, Sprites
from cellengine.draw.renderer import find_backend

MOST_IN_SVG = 5000
_NICENESS = 5


@dataclass(frozen=True)
class PictureFile:
    file: bytes
    media_type: str
    note: str = ""


def detach(frame: Frame) -> tuple[bytes, dict[int, Sprites]]:
    """A copy that outlives the world's next change, and the static runs' sprites, which never change.

    Hooks are left out: they are the game's code, and need the game's GL context.
    """
    static: dict[int, Sprites] = {}
    passes = []
    for each in frame.passes:
        runs = tuple(run for run in each.runs if isinstance(run, Run))
        static |= {run.key: run.sprites for run in runs if run.key is not None}
        passes.append(replace(each, runs=runs))
    return _dumped(replace(frame, passes=tuple(passes)), static), static


class Painter:
    """The game's end of the process, which starts with the first picture. Safe in any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: set[int] = set()
        self._assets: object = None
        self._last: tuple[object, PictureFile] | None = None
        self._closed = False

    def paint(
        self, frame: bytes, static: dict[int, Sprites], assets: object, *, lossless: bool
    ) -> PictureFile:
        """Blocks until the process has drawn the frame. Raises CellEngineError."""
        with self._lock:
            if self._closed:
                raise error("the game has ended")
            # A paused game is asked for the same picture again and again.
            request = frame, assets, lossless
            if self._last is not None and self._last[0] == request:
                return self._last[1]
            if self._process is None:
                self._process, self._sent, self._assets = _start(), set(), None
            process = self._process
            assert process.stdin and process.stdout
            new = {key: sprites for key, sprites in static.items() if key not in self._sent}
            reply: Any = assets is not self._assets, new, set(static), frame, lossless
            self._sent, self._assets = set(static), assets
            try:
                while not isinstance(reply, PictureFile | str):
                    process.stdin.write(_dumped(reply, {}))
                    process.stdin.flush()
                    if isinstance(reply := pickle.load(process.stdout), tuple):
                        reply = [_answer(assets, *reply)]
            except (OSError, EOFError, pickle.UnpicklingError):
                self._stop()
                raise error("the process that draws the picture stopped", "It starts again.") from None
            if isinstance(reply, str):
                raise error(reply)
            self._last = request, reply
            return reply

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()  # This frees the lock, if a picture is under way.
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


def _answer(assets: object, method: str, argument: object) -> object:
    try:
        return getattr(assets, method)(argument)
    except CellEngineError as failure:
        return str(failure)


class _RemoteAssets:
    """What a back end needs of the game's assets. Each call is answered by the game's process."""

    def __init__(self, exchange: Callable[[object], Any]) -> None:
        self._exchange = exchange
        self.image, self.size = partial(self._ask, "image"), partial(self._ask, "size")
        self.material = cache(partial(self._ask, "material"))

    def load(self, names: Iterable[str]) -> None:
        self._ask("load", [*names])

    def _ask(self, method: str, argument: object) -> Any:
        (answer,) = self._exchange((method, argument))
        if isinstance(answer, str):
            raise error(answer)
        return answer


def _start() -> "subprocess.Popen[bytes]":
    # In a group of its own, Ctrl-C does not reach it. It ends when its input does.
    command = [sys.executable, "-P", "-c", f"from {__name__} import work; work()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)


def _dumped(value: object, static: dict[int, Sprites]) -> bytes:
    keys = {id(sprites): key for key, sprites in static.items()}

    class Copier(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return keys.get(id(part))

        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, np.ndarray) and part.ndim and len(part) > 1 and not part.strides[0]:
                return np.broadcast_to, (part[:1], part.shape)
            return NotImplemented

    file = io.BytesIO()
    Copier(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def work() -> None:
    """The main function of the process."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a driver prints must not land among the replies.
    warnings.simplefilter("ignore")
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    static: dict[int, Sprites] = {}
    backend, note = None, ""

    class PictureReader(pickle.Unpickler):
        def persistent_load(self, key: Any) -> Sprites:
            return static[key]

    def exchange(message: object) -> Any:
        pickle.dump(message, replies)
        replies.flush()
        return pickle.load(sys.stdin.buffer)

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        request = pickle.load(sys.stdin.buffer)
        while True:
            reloaded, new, kept, frame, lossless = request
            static = {key: static[key] for key in kept if key in static} | new
            if backend is None or reloaded:
                if backend is not None:
                    backend.close()
                backend, note = _open(_RemoteAssets(exchange))
            try:
                reply: object = _paint(backend, PictureReader(io.BytesIO(frame)).load(), note, lossless)
            except CellEngineError as failure:
                reply = str(failure)
            request = exchange(reply)


def _open(assets: Any) -> tuple[Backend, str]:
    try:
        return find_backend("gl")(assets, (1, 1), None), ""
    except (CellEngineError, ImportError) as failure:
        return find_backend("svg")(assets, (1, 1), None), f"Drawn as SVG, without materials: {failure}"


def _paint(backend: Backend, frame: Frame, note: str, lossless: bool) -> PictureFile:
    from PIL import Image

    if backend.suffix == ".svg":
        runs = [run for each in frame.passes for run in each.runs if isinstance(run, Run) and run.key is None]
        if (count := sum(len(run.sprites) for run in runs)) > MOST_IN_SVG:
            cause = f"there is no OpenGL, and {count:,} sprites are too many to draw as SVG"
            raise error(cause, f"Zoom in until {MOST_IN_SVG:,} or fewer are in sight.")
        backend.draw(frame)
        return PictureFile(backend.encode(), "image/svg+xml", note)
    backend.draw(frame)
    file, image = io.BytesIO(), Image.fromarray(backend.pixels()).convert("RGB")
    if lossless:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "JPEG", quality=92, subsampling=0)
    return PictureFile(file.getvalue(), "image/png" if lossless else "image/jpeg")
