"""Snaps a camera that trails an entity to whole pixels, so that neither the entity nor the ground shakes.

Rounding the two positions separately makes the gap between them flicker by a pixel. So the entity's position
is rounded as its sprite's is, and the gap is rounded separately.
"""

import math
from dataclasses import field

from cellengine.core.schema.quick_dataclass import dataclass

Pixel = tuple[float, float]

# Not 0.5: round speeds give gaps of exactly half a pixel, which float32 noise would round up and down at
# random.
_GAP_ROUNDING = 0.465


@dataclass
class Trail:
    """A camera's snapping state. `subject` is the world position of the entity to keep steady."""

    subject: tuple[float, float, float]
    last: dict[float, tuple[Pixel, Pixel]] = field(default_factory=dict)
    """For each pixel ratio, the camera's exact and snapped place in the last frame."""

    def snap(self, camera: Pixel, subject: Pixel, pixel_ratio: float) -> Pixel:
        """The camera's snapped position. All positions are in pixels along the screen's axes."""
        was, shown = self.last.get(pixel_ratio, (None, None))
        place = []
        for axis, (exact, held) in enumerate(zip(camera, subject, strict=True)):
            pixel: float = math.floor(held + 0.5) - math.floor(held - exact + _GAP_ROUNDING)
            # While the gap changes, the two roundings alternate. Never step against the camera's motion, or
            # the ground would jitter.
            if was and shown and abs(pixel - shown[axis]) == 1:
                moved = exact - was[axis]
                pixel = shown[axis] if (pixel - shown[axis]) * moved <= 0 else pixel
            place.append(pixel)
        self.last[pixel_ratio] = camera, (place[0], place[1])
        return place[0], place[1]
