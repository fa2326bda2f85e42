"""Birds that steer by their neighbours, in a square that wraps round."""

import math
from typing import Any

from cellengine import System


def images(v: float, reach: float, size: float) -> tuple[float, ...]:
    """A bird near an edge also looks from the far side."""
    if v < reach:
        return (v, v + size)
    if v > size - reach:
        return (v, v - size)
    return (v,)


class Flock(System):
    cells = ["bird", "transform"]
    size: float = 150

    def update(self, bird: Any, transform: Any) -> None:
        n = 0
        cx = cy = sx = sy = mx = my = 0.0
        for x in images(transform.x, bird.sight, self.size):
            for y in images(transform.y, bird.sight, self.size):
                for other in self.world.spatial.within(x, y, bird.sight, ignore=self.eid):
                    there: Any = self.get_cell("transform", other)
                    mate: Any = self.get_cell("bird", other)
                    dx, dy = there.x - x, there.y - y
                    n += 1
                    cx += dx
                    cy += dy
                    if math.hypot(dx, dy) < bird.room:
                        sx -= dx
                        sy -= dy
                    mx += mate.vx
                    my += mate.vy
        n = max(n, 1)
        vx = (bird.vx + (cx * bird.cohere + sx * bird.avoid + mx * bird.match) / n) / 2
        vy = (bird.vy + (cy * bird.cohere + sy * bird.avoid + my * bird.match) / n) / 2
        length = math.hypot(vx, vy)
        bird.vx, bird.vy = vx / length, vy / length
        transform.x = (transform.x + bird.vx * bird.speed) % self.size
        transform.y = (transform.y + bird.vy * bird.speed) % self.size
