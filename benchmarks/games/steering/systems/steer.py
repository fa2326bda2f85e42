"""Turns entities towards the middle of the field, at a limited rate, and moves them on."""

import math
from typing import Any

from cellengine import System


class Steer(System):
    cells = ["transform"]

    def update(self, transform: Any) -> None:
        turn = math.atan2(500 - transform.y, 500 - transform.x) - transform.rotation
        turn -= math.tau if turn > math.pi else -math.tau if turn < -math.pi else 0.0
        heading = transform.rotation + min(max(turn, -0.05), 0.05)
        heading -= math.tau if heading > math.pi else -math.tau if heading < -math.pi else 0.0
        transform.rotation = heading
        transform.x += math.cos(heading) * 60 * self.dt
        transform.y += math.sin(heading) * 60 * self.dt
