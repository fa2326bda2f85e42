"""How the fox and the beetles want to move. Their `character_mover` sees to slopes, platforms and crates."""

import math

from cellengine import System


class Control(System):
    cells = ["hero", "velocity", "character_mover"]
    resources = ["input"]

    def update(self, hero, velocity, character_mover, input):
        change = hero.acceleration * self.dt
        velocity.x += max(-change, min(change, input.run * hero.speed - velocity.x))
        velocity.y = min(velocity.y, hero.fall_speed)
        if input.jump_pressed:
            character_mover.jump = hero.jump_speed
        if velocity.y < 0 and not input.jump:
            velocity.y *= 0.8  # Letting go cuts the jump short.
        character_mover.drop_through = input.down


class Patrol(System):
    cells = ["patrol", "transform", "velocity", "character_mover"]

    def update(self, patrol, transform, velocity, character_mover):
        if character_mover.ledge_ahead or character_mover.on_wall:
            transform.scale_x = -transform.scale_x
        velocity.x = patrol.speed * transform.scale_x


class Pose(System):
    cells = ["hero", "transform", "velocity", "character_mover", "animation"]
    resources = ["input"]

    def update(self, hero, transform, velocity, character_mover, animation, input):
        if input.run:
            transform.scale_x = math.copysign(1, input.run)
        if character_mover.on_floor:
            animation.clip = "fox#run" if input.run else "fox#idle"
        else:
            animation.clip = "fox#jump" if velocity.y < 0 else "fox#fall"
        if character_mover.jumped:
            self.emit("play_sound", clip="sounds/jump", variation=0.04)
        if character_mover.jumped or character_mover.landing_speed > 200:
            self.spawn(
                "puff",
                transform={"x": transform.x, "y": transform.y + 9},
                particle_emitter={"burst": 5, "direction": -math.pi / 2, "spread": 3, "speed": 30},
            )
