"""A start that may or may not depend on the seed."""

from cellengine import System


class Populate(System):
    count: int = 100
    scatter: bool = False

    def start(self) -> None:
        x = self.random(self.count) if self.scatter else 0
        self.world.spawn_many(None, self.count, transform={"x": x}, velocity={"x": 1})
