"""Turns input into movement and a pulled trigger."""

import math

from cellengine import System

NEXT_MODE = {"blaster": "scatter", "scatter": "lance", "lance": "blaster"}


class Control(System):
    cells = ["player", "transform", "gun"]
    resources = ["input"]

    def update(self, player, transform, gun, input):
        aiming = input.aim_x != 0 or input.aim_y != 0
        if aiming:
            transform.rotation = math.atan2(input.aim_y, input.aim_x)
        else:
            transform.rotation = math.atan2(input.pointer_y - transform.y, input.pointer_x - transform.x)
        gun.trigger = aiming or input.fire
        if input.switch_pressed:
            gun.mode = NEXT_MODE[gun.mode]
            self.emit("play_sound", clip="sounds/menu_move")


class MovePlayers(System):
    """The player is no `grid_mover`, so that it has moved before the enemies look and the guns fire."""

    cells = ["player", "transform", "collider"]
    resources = ["input"]

    def update(self, player, transform, collider, input):
        step = player.speed * self.dt
        x, y = input.move_x * step, input.move_y * step
        if input.thrust:
            x, y = math.cos(transform.rotation) * step, math.sin(transform.rotation) * step
        transform.x, transform.y, _, _ = self.world.grid.slide(
            transform.x, transform.y, x, y, radius=collider.radius
        )
