"""Keeps a shooter full of bullets and enemies. This file runs under today's cellengine and the release's.

python crowded_shooter.py SHOOTER

It prints a line of JSON when it is warm, the milliseconds of a tick for each line that it reads, and at the
end of its input what the ticks did.
"""

import gc
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import cellengine

BULLETS = 50_000
ENEMIES = 2_000
FRIENDLY = 0.5  # The share of new bullets that are the player's.
TICKS = 12  # Timed together, so that a system that runs every fourth tick has its share.

REFILL = f"""
import numpy as np
from cellengine import System

class Refill(System):
    '''Replaces what has died, anywhere on the floor, as part of the timed tick.'''

    chances = None

    def draw(self, count):
        '''Places and directions, out of many that are drawn once: making them up is no part of a game.'''
        if self.chances is None:
            tile, across, down, turn = self.random(4 * {4 * BULLETS}).reshape(4, -1)
            floor = np.argwhere(~self.world.grid.solid) * 32 + 12
            y, x = floor[(tile * len(floor)).astype(int)].T
            angle = turn * 2 * np.pi
            self.chances = np.float32([x + 8 * across, y + 8 * down, np.cos(angle), np.sin(angle)])
        first = int(self.random() * {3 * BULLETS})
        return self.chances[:, first : first + count]

    def update_all(self):
        world = self.world
        x, y, _, _ = self.draw({ENEMIES} - world.pool("enemy").live)
        world.spawn_many(("wasp", "gunner", "brute")[self.tick % 3], len(x), transform=dict(x=x, y=y))
        missing = max({BULLETS} - world.pool("bullet").live, 0)
        friendly = round(missing * {FRIENDLY})
        for prefab, count, speed, life in (
            ("bullet", friendly, 760, 45), ("enemy_bullet", missing - friendly, 150, 180)
        ):
            x, y, cos, sin = self.draw(count)
            moving = dict(transform=dict(x=x, y=y), velocity=dict(x=cos * speed, y=sin * speed))
            world.spawn_many(prefab, count, time_to_live=dict(ticks=life), **moving)
"""


def crowded(shooter: Path, folder: Path) -> cellengine.World:
    """The game in play, with larger pools that are kept full, and a player and hives that last."""
    shutil.copytree(shooter, folder, ignore=shutil.ignore_patterns("saves", "__pycache__"))
    (folder / "systems" / "refill.py").write_text(REFILL)
    for name, old, new in (
        ("prefabs/bullet.yaml", "limit: 512", f"limit: {2 * BULLETS}"),
        ("prefabs/enemy.yaml", "limit: 128", f"limit: {ENEMIES}"),
        ("game.yaml", "  # Move bullets", "  - Refill\n  # Move bullets"),
    ):
        text = (folder / name).read_text()
        assert old in text, f"{name} lacks {old}"
        (folder / name).write_text(text.replace(old, new))
    world = cellengine.load(folder).new_world(resources={"game_state": {"current": "playing"}})
    lasting = world.query("health", without=["enemy"])
    lasting.health.hp = lasting.health.most = 2**30
    world.input.press("fire")
    return world


def census(world: cellengine.World) -> dict[str, object]:
    """The least and the most that moved in a tick, and the hits, over some more ticks."""
    hits: list[int] = []
    world.subscribe("hit", lambda events: hits.append(len(events)))
    counted = []
    move = world.grid.move_entities

    def count_and_move(dt: float) -> None:
        counted.append((len(world.query("bullet")), len(world.query("enemy"))))
        move(dt)

    with mock.patch.object(world.grid, "move_entities", count_and_move):
        world.step(TICKS)
    state = world.resource("game_state").current
    return {"least": min(counted), "most": max(counted), "hits": sum(hits) / TICKS, "state": state}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        world = crowded(Path(sys.argv[1]), Path(folder) / "shooter")
        world.step(240)
        first, before = world.tick, {name: world.pool(name).spawned for name in ("bullet", "enemy")}
        print(json.dumps(cellengine.__file__), flush=True)
        gc.disable()
        for _ in sys.stdin:
            started = time.perf_counter()
            world.step(TICKS)
            print((time.perf_counter() - started) * 1000 / TICKS, flush=True)
        ticks = max(world.tick - first, 1)
        replaced = {name: (world.pool(name).spawned - count) / ticks for name, count in before.items()}
        print(json.dumps({**replaced, **census(world)}), flush=True)


if __name__ == "__main__":
    main()
