"""A script that plays the shooter. It looks at the world, and acts only through `world.input`.

python examples/shooter/pilot.py
"""

import math
from pathlib import Path

import numpy as np

import cellengine

ENEMIES, ITEMS = 2, 16


def steer(world):
    """Circle and shoot a near enemy in sight, a hive for choice; else head for the nearest hive or item."""
    grid, send = world.grid, world.input
    player = world.find("player")
    x, y, _ = world.world_position(player)
    ids = world.spatial.within(x, y, 300, mask=ENEMIES)
    near = world.transforms(ids)
    distances = np.where(grid.line_of_sight(x, y, near.x, near.y), np.hypot(near.x - x, near.y - y), np.inf)
    hives = world.query("hive", "transform").transform
    items = world.transforms(world.spatial.within(x, y, 130, mask=ITEMS))
    move_x, move_y = grid.flow([*hives.x, *items.x], [*hives.y, *items.y]).direction(x, y)

    if np.isfinite(distances).any():
        target = (distances - 120 * world.has(ids, "hive")).argmin()
        to_x, to_y, distance = near.x[target], near.y[target], distances[target]
        send.point(to_x, to_y)
        send.press("fire")
        if distance < 170:
            angle = math.atan2(to_y - y, to_x - x) + (2.2 if distance < 110 else 1.5)
            move_x, move_y = math.cos(angle), math.sin(angle)
    else:
        send.release("fire")
    send.set("move", move_x, move_y)
    if world.get(player, "gun").mode == "blaster" and world.get(player, "player").energy >= 30:
        send.tap("switch")


def play(world, ticks):
    """Play for so many ticks, or until the level is won or lost. Returns the game's state."""
    state, end = world.resource("game_state"), world.tick + ticks
    while state.current == "playing" and world.tick < end:
        steer(world)
        world.step(min(6, end - world.tick))
    return state.current


if __name__ == "__main__":
    world = cellengine.load(Path(__file__).parent).new_world()
    print(
        play(world, 20_000), f"after {world.tick / 60:.0f} s, with {world.resource('mission').score} points"
    )
