"""What the inspector costs a game of 100,000 entities, beside the same game without it."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.typing import Origin

import cellengine
from benchmarks.harness import GAMES, Row, Timed, race, require
from cellengine.app.inspection import tree

COUNT, TICKS = 100_000, 300
LOOK = {"selected": 1, "tree": {"start": COUNT // 2, "count": 70}, "panels": ["entity", "systems"]}


def _pester(url: str, answered: list[int]) -> None:
    """Asks again as soon as it is answered, which no real page does."""
    origin = Origin(url.rsplit("/", 2)[0])
    with suppress(ConnectionClosed), connect(f"ws{url[4:]}socket", origin=origin, proxy=None) as page:
        while True:
            page.send(json.dumps({"id": 0, "ask": "look", "with": LOOK}))
            answered.append("result" in json.loads(page.recv()))


def _per_tick(loop: cellengine.Loop) -> float:
    """Milliseconds of the game's thread, which sleeps between ticks."""
    began = time.thread_time()
    loop.run_in_real_time(TICKS)
    return (time.thread_time() - began) * 1000 / TICKS


def rows() -> Iterator[Row]:
    world, answered = cellengine.load(GAMES / "bounce").new_world(), list[int]()
    world.spawn_many(None, COUNT, transform={}, velocity={"x": 30, "y": 20})
    loop, name = cellengine.Loop(world), f"the game's thread in a tick, {COUNT:,} entities"
    loop.run_in_real_time(1)  # The first run also loads native code.
    alone = _per_tick(loop)
    with cellengine.Inspector(loop) as inspector:
        yield Row(f"{name}, no page open", _per_tick(loop), alone, "no inspector", "ms")
        page = threading.Thread(target=_pester, args=(inspector.url, answered))
        page.start()
        watched = _per_tick(loop)
    page.join()
    require(sum(answered) >= len(answered) - 1 > 0, "the page was answered")
    yield Row(f"{name}, a page that asks without rest", watched, alone, "no inspector", "ms")

    window = Timed(lambda: tree.window(world, (), COUNT // 2, 70), 5)
    ours, theirs = race(window, Timed(world.hash, 5))
    yield Row(f"70 lines of the tree, {COUNT:,} entities", ours, theirs, "hashing the world", "ms")
