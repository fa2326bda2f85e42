"""`serve --save` and `--autosave`: copies of a server's one world and its players, as an ordinary save."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cellengine.app.autosave import Rotation
from cellengine.core.errors import CellEngineError
from cellengine.core.save.backup import back_up
from cellengine.core.save.disk import write_save
from cellengine.core.save.kinds import has_content
from cellengine.hosting import checkpoint, save_file
from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.instance import Instance
from cellengine.standard.api import Game, World
from cellengine.tools.cli.server_output import log

_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class CapturedWorld:
    """A world between two ticks, and the players whose avatars it holds."""

    world: bytes
    online: list[str]


def capture(world: World) -> CapturedWorld:
    return CapturedWorld(checkpoint.capture(world), [name for name, _ in checkpoint.seated_avatars(world)])


class ServerSaves:
    """Writes a server's saves. `every` is in seconds of game time, or None for no autosaves."""

    def __init__(self, game: Game, cluster: Cluster, path: Path, every: float | None) -> None:
        self._game, self._cluster, self._path = game, cluster, path
        self._every = math.inf if every is None else max(round(min(every * game.tick_rate, 2**53)), 1)
        self._last: int | None = None
        self._waiting: tuple[CapturedWorld, float] | None = None
        self._writer, self._writing = ThreadPoolExecutor(1, "autosave"), Future[None]()
        self._writing.set_result(None)
        self._last_warning = ""

    def poll(self, instance: Instance) -> None:
        """Call between ticks. An autosave waits until the database has the records of all who have left."""
        if (running := instance.running) is None:
            return
        world = running.server.world
        self._last = world.tick if self._last is None else min(self._last, world.tick)
        if self._waiting is None and world.tick - self._last >= self._every and self._writing.done():
            self._writing.result()
            running.save(now=True)
            self._last, self._waiting = world.tick, (capture(world), time.perf_counter() + _PATIENCE_SECONDS)
        if self._waiting is not None and (instance.db.idle or time.perf_counter() > self._waiting[1]):
            self._writing, self._waiting = self._writer.submit(self._autosave, self._waiting[0]), None

    def _autosave(self, captured: CapturedWorld) -> None:
        try:
            self.write(captured, rotate=True)
        except CellEngineError as failure:
            if str(failure) != self._last_warning:
                log.warning("An autosave failed: %s", failure)
            self._last_warning = str(failure)

    def close(self) -> None:
        """Wait for the autosave under way, which would otherwise land on top of the last save."""
        self._writer.shutdown()

    def write(self, captured: CapturedWorld, *, rotate: bool = False) -> None:
        cluster, path = self._cluster, self._path
        text = save_file.whole_save(self._game, cluster, captured.world, captured.online)
        # Record the digest first, so that after a crash neither the old nor the new file looks foreign.
        digest, known = save_file.digest(text), save_file.known_digests(cluster)
        save_file.set_known_digests(cluster, [*known, digest])

        def make_room() -> None:
            if has_content(path) and save_file.digest_of(path) not in known:
                log.warning("Kept the earlier %s as %s.", path.name, back_up(path))
            if rotate:
                Rotation(path).make_room()

        write_save(path, [text], make_room)
        save_file.set_known_digests(cluster, [digest])
