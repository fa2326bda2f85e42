"""The camera and the animation, which each client works out from the little that it is sent."""

import math

from cellengine import System

SEA, ROCK = "#3b9fbf", "#1c1830"  # What lies beyond a map.


def my_ranger(world):
    """In a replica, only what the player owns has `net_owner`. None until it has arrived."""
    return next(iter(world.query("ranger", "net_owner")), None)


def place(world):
    """The kind of instance that the player is in: "vault" for "vault/181"."""
    return world.resource("this_instance").name.partition("/")[0]


def underground(world):
    return place(world) in ("caves", "vault")


class Watch(System):
    """Keeps the camera on the player's ranger and its backdrop right for the place."""

    cells = ["camera", "transform"]

    def start(self):
        self.spawn("eye")

    def update(self, camera, transform):
        camera.background = ROCK if underground(self.world) else SEA
        if (me := my_ranger(self.world)) is not None:
            camera.follow = me
            x, y, _ = self.world.world_position(me)
            if math.hypot(x - transform.x, y - transform.y) > 200:  # After a jump it cuts, and does not pan.
                transform.x, transform.y = x, y
                self.world.teleport(self.eid)


class Pose(System):
    cells = ["ranger", "stance", "animation", "transform"]

    def update(self, ranger, stance, animation, transform):
        animation.clip = f"ranger_{ranger.suit}#{stance.pose}"
        transform.scale_x = -1 if abs(stance.aim) > math.pi / 2 else 1


class Twitch(System):
    """A monster swells before it attacks."""

    cells = ["monster", "transform"]
    compiled = True

    def update(self, monster, transform):
        size = 1.3 if monster.state == "wind_up" else 1.0
        transform.scale_x = transform.scale_y = transform.scale_x + (size - transform.scale_x) * 0.35


class Bob(System):
    cells = ["loot", "sprite", "transform"]
    compiled = True

    def update(self, loot, sprite, transform):
        sprite.anchor_y = 0.6 + 0.1 * math.sin(self.tick * 0.16 + transform.x)
