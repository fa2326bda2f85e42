from typing import Any

from cellengine import System


class Darken(System):
    """Wet wool is grey."""

    cells = ["wet", "shape"]

    def update(self, wet: Any, shape: Any) -> None:
        grey = int(255 - 130 * wet.amount)
        shape.color = (grey, grey, grey)
