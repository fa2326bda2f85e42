"""Guns, and what their bullets meet."""

import math

from cellengine import System

from .effects import burst, play

MODES = {  # cooldown, energy, bullets, radians between them, speed, ticks of life, damage, ticks of stun
    "blaster": (8, 0, 1, 0.0, 760, 45, 10, 0),
    "scatter": (24, 2, 7, 0.1, 640, 24, 10, 14),
    "lance": (36, 5, 1, 0.0, 2000, 24, 70, 70),
    "sting": (40, 0, 1, 0.0, 300, 18, 5, 0),
    "bolt": (70, 0, 3, 0.22, 210, 150, 5, 0),
    "ring": (80, 0, 16, math.tau / 16, 150, 180, 8, 0),
}


class Fire(System):
    cells = ["gun", "transform"]
    optional = ["player"]

    def update(self, gun, transform, player):
        if gun.cooldown > 0:
            gun.cooldown -= 1
        if gun.cooldown > 0 or not gun.trigger:
            return
        cooldown, energy, count, gap, speed, life, damage, stun = MODES[gun.mode]
        if player is not None:
            if player.energy < energy:
                gun.mode = "blaster"
                return
            player.energy -= energy
        gun.cooldown = cooldown
        play(self, f"sounds/{gun.mode}", transform)
        for index in range(count):
            angle = transform.rotation + (index - (count - 1) / 2) * gap + (self.random() - 0.5) * 0.05
            x, y = math.cos(angle), math.sin(angle)
            self.spawn(
                "enemy_bullet" if player is None else "bullet",
                transform={"x": transform.x + x * 6, "y": transform.y + y * 6, "rotation": angle},
                velocity={"x": x * speed, "y": y * speed},
                bullet={"damage": damage, "stun": stun, "pierces": gun.mode == "lance"},
                time_to_live={"ticks": life},
                sprite={"texture": gun.mode},
            )


class Touch(System):
    """Sorts contacts into hits and pickups. `b` has the higher layer, so it is the bullet or the item."""

    def update(self):
        for contact in self.read("contact_enter"):
            if self.world.has(contact.b, "item"):
                self.emit("pickup", player=contact.a, item=contact.b)
            elif (bullet := self.get_cell("bullet", contact.b)) and (bullet.pierces or not bullet.struck):
                bullet.struck = True
                self.emit("hit", target=contact.a, bullet=contact.b)


class Shatter(System):
    """After the collisions, so that a bullet still hits what stands just before a wall."""

    cells = ["bullet", "grid_mover", "transform", "time_to_live"]
    resources = ["sparks"]

    def update(self, bullet, grid_mover, transform, time_to_live):
        if grid_mover.touching or bullet.struck:
            burst(self.sparks, transform, 24 if bullet.struck else 13)
            if grid_mover.touching or not bullet.pierces:
                time_to_live.ticks = 0
            bullet.struck = False
