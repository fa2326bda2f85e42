"""Turns input into what a ranger does. A client runs these too, so nothing waits for the server.

They read only input and replicated fields, and roll no dice. That is why the two sides agree.
"""

import math

from cellengine import System

from .rules import WEAPONS

DASH_EVERY, DASH_TICKS = 36, 6


def dashing(legs):
    return legs.dash > DASH_EVERY - DASH_TICKS


class Wade(System):
    cells = ["stance", "transform"]

    def update(self, stance, transform):
        if self.world.grid:
            water = self.world.tiles("water")
            stance.wading = water.property_at(*water.to_tile(transform.x, transform.y), "deep", False)


class Walk(System):
    cells = ["stance", "legs", "health", "velocity", "net_owner"]
    resources = ["input"]
    compiled = True
    speed: float = 190
    dash_speed: float = 560

    def update(self, stance, legs, health, velocity, net_owner, input):
        x, y = input.move_x[net_owner.player], input.move_y[net_owner.player]
        length = math.hypot(x, y)
        if legs.dash > 0:
            legs.dash -= 1
        elif input.dash_pressed[net_owner.player] and length > 0:
            legs.dash, legs.dash_x, legs.dash_y = DASH_EVERY, x / length, y / length

        if health.hp == 0:
            stance.pose = "down"
            velocity.x = velocity.y = 0
        elif dashing(legs):
            stance.pose = "dash"
            velocity.x, velocity.y = legs.dash_x * self.dash_speed, legs.dash_y * self.dash_speed
        else:
            stance.pose = "run" if length > 0 else "idle"
            # A modified client can send a direction that is longer than 1.
            speed = self.speed * (0.55 if stance.wading else 1) / max(length, 1)
            velocity.x, velocity.y = x * speed, y * speed


class Aim(System):
    cells = ["stance", "transform", "net_owner"]
    resources = ["input"]
    compiled = True

    def update(self, stance, transform, net_owner, input):
        player = net_owner.player
        if input.aim_x[player] or input.aim_y[player]:
            stance.aim = math.atan2(input.aim_y[player], input.aim_x[player])
        else:
            stance.aim = math.atan2(
                input.pointer_y[player] - transform.y, input.pointer_x[player] - transform.x
            )


def loaded(gun, bag):
    return gun.slot == 0 or bag.ammo[gun.slot] > 0


class PullTrigger(System):
    """Says only that a shot was fired. What it hits is the server's to decide."""

    cells = ["gun", "bag", "stance", "transform", "net_owner"]
    resources = ["input"]
    compiled = True

    def update(self, gun, bag, stance, transform, net_owner, input):
        player = net_owner.player
        if input.switch_pressed[player]:
            gun.slot = (gun.slot + 1) % len(WEAPONS)
        while not loaded(gun, bag):
            gun.slot = (gun.slot + 1) % len(WEAPONS)
        if gun.cooldown > 0:
            gun.cooldown -= 1
        elif stance.pose != "down" and (input.fire[player] or input.aim_x[player] or input.aim_y[player]):
            gun.cooldown = WEAPONS[gun.slot].cooldown
            if gun.slot > 0:
                bag.ammo[gun.slot] -= 1
            self.emit("fired", shooter=self.eid, slot=gun.slot, x=transform.x, y=transform.y, aim=stance.aim)
