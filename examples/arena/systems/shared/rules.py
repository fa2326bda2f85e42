"""What the server and its clients must agree on."""

from typing import NamedTuple

import numpy as np

from cellengine.math import cos, sin

RANGERS, MONSTERS, ORBS, LOOT = 1, 2, 4, 8  # Collision layers.
MOST_POTIONS, MOST_AMMO, MOST_CHARMS = 5, 60, 3
STALL_REACH = 60


class Weapon(NamedTuple):
    name: str
    cooldown: int
    damage: int
    reach: float
    pellets: tuple[float, ...]  # Radians off the aim. They are fixed, since a client cannot foresee chance.
    color: str


WEAPONS = (
    Weapon("pistol", 6, 12, 400, (0,), "#ffe890"),
    Weapon("scatter", 16, 11, 230, (-0.2, -0.12, -0.04, 0.04, 0.12, 0.2), "#ffb060"),
    Weapon("rail", 25, 60, 620, (0,), "#70f0ff"),
)
SLOTS = {weapon.name: slot for slot, weapon in enumerate(WEAPONS)}


def trace(grid, spatial, shot):
    """Where each pellet of a shot ends, and what it hits: a RayHit of arrays."""
    weapon = WEAPONS[shot.slot]
    angles = shot.aim + np.array(weapon.pellets)
    dx, dy = cos(angles) * weapon.reach, sin(angles) * weapon.reach
    clear = np.minimum(grid.ray(shot.x, shot.y, shot.x + dx, shot.y + dy), 1)
    to_x, to_y = shot.x + dx * clear, shot.y + dy * clear
    return spatial.ray(shot.x, shot.y, to_x, to_y, mask=RANGERS | MONSTERS, ignore=shot.shooter)
