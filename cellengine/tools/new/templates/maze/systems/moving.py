"""How the hero and the ghosts choose their way. The standard GridMovement then moves them."""

from .cell_types import Ghost, Hero, Input, System, Transform, Velocity


class Steer(System):
    cells = ["hero", "velocity"]
    resources = ["input"]

    def update(self, hero: Hero, velocity: Velocity, input: Input) -> None:
        velocity.x = input.move_x * hero.speed
        velocity.y = input.move_y * hero.speed


class Chase(System):
    cells = ["ghost", "transform", "velocity"]

    def update(self, ghost: Ghost, transform: Transform, velocity: Velocity) -> None:
        for hero in self.world.query("hero", "transform"):
            there = self.world.get(hero, "transform")
            x, y = self.world.grid.flow(there.x, there.y).direction(transform.x, transform.y)
            velocity.x, velocity.y = x * ghost.speed, y * ghost.speed
