"""A script that plays the platformer. It looks at the world, and acts only through `world.input`.

python examples/platformer/pilot.py
"""

from pathlib import Path

import numpy as np

import cellengine

GROUND, THINGS = 1, 2  # Collision layers.
AHEAD = np.arange(0, 80, 8)


def steer(world, fox):
    """Run right. Jump at walls, dangers and gaps, and wait for a lift at a gap that is too wide."""
    x, y, _ = world.world_position(fox)
    mover, velocity = world.get(fox, "character_mover"), world.get(fox, "velocity")
    below = world.spatial.ray(x + AHEAD, y - 24, x + AHEAD, y + 160, mask=GROUND, ignore=fox)
    ground = below.entity != cellengine.NO_ENTITY
    if mover.on_floor:
        near = world.spatial.in_rectangle(x, y - 16, x + 30, y + 16, mask=THINGS)
        danger = any(world.get(thing, "touchable").kind in ("enemy", "spikes") for thing in near)
        run = ground[2] or ground[-2:].all()
        jump = danger or (mover.on_wall and velocity.x < 1) or (run and not ground[1] and not ground[2])
    else:
        run, jump = not (velocity.y > 0 and ground[0] and not ground[3]), False
    world.input.set("run", int(run))
    if jump and not world.resource("input").jump:
        world.input.press("jump")
    elif velocity.y >= 0:
        world.input.release("jump")


def play(world, ticks):
    """Play for so many ticks, or until the game is won. Returns the game's state."""
    state, end = world.resource("game_state"), world.tick + ticks
    while state.current == "playing" and world.tick < end:
        for fox in world.query("hero"):
            steer(world, fox)
        world.step(2)
    return state.current


if __name__ == "__main__":
    world = cellengine.load(Path(__file__).parent).new_world()
    print(
        play(world, 20_000), f"after {world.tick / 60:.0f} s, with {world.resource('progress').coins} coins"
    )
