"""How the hero and the ghosts choose their way. The standard GridMovement then moves them."""

from .cell_types import GhostArrays, Hero, Input, System, TransformArrays, Velocity, VelocityArrays


class Steer(System):
    cells = ["hero", "velocity"]
    resources = ["input"]

    def update(self, hero: Hero, velocity: Velocity, input: Input) -> None:
        velocity.x = input.move_x * hero.speed
        velocity.y = input.move_y * hero.speed


class Chase(System):
    cells = ["ghost", "transform", "velocity"]

    def update_all(self, ghost: GhostArrays, transform: TransformArrays, velocity: VelocityArrays) -> None:
        heroes = self.world.query("hero", "transform")
        if len(heroes):
            ways = self.world.grid.flow(heroes.transform.x, heroes.transform.y)
            x, y = ways.direction(transform.x, transform.y)
            velocity.x, velocity.y = x * ghost.speed, y * ghost.speed
