"""A camera as plain values, and the arithmetic from projected pixels to the screen and back."""

import math
from collections.abc import Sequence
from dataclasses import field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw import arguments
from cellengine.draw.frame import Affine
from cellengine.draw.snapping import Trail
from cellengine.draw.view import Canvas, Points, View

Box = tuple[float, float, float, float]
_CLEAR = Color(0, 0, 0, 0)


@dataclass(frozen=True)
class Camera:
    """A camera as plain values, for `DrawList.add_camera`: a `camera` cell, and where it looks from.

    Raises CellEngineError if a field is wrong, a number is not finite, or the zoom is not above 0.
    """

    x: float = 0.0
    """The world x that is in the middle of the viewport."""
    y: float = 0.0
    """The world y that is in the middle of the viewport."""
    z: float = 0.0
    """The height of that point."""
    rotation: float = 0.0
    """How far the camera is turned, in radians."""
    zoom: float = 1.0
    """2 draws everything twice as large."""
    viewport: Box = (0.0, 0.0, 1.0, 1.0)
    """Left, top, width and height, as fractions of the frame. An empty one turns the camera off."""
    bounds: Box = (0.0, 0.0, 0.0, 0.0)
    """The x, y, width and height of the ground that the picture stays within. An empty one is no limit."""
    snap: bool = False
    """Whether the camera and each sprite's top left corner are put on whole pixels."""
    background: Color = _CLEAR
    """Painted over the viewport before the camera draws."""
    layers: tuple[int, int] = arguments.LAYERS
    """The lowest and the highest layer that it shows."""
    entity: int = field(default=0, compare=False, repr=False)
    """The entity that has the `camera` cell, or 0."""

    def __post_init__(self) -> None:
        layers = arguments.several("Camera", "layers", self.layers, 2)
        fields = vars(self)  # The class is frozen.
        for name in ("x", "y", "z", "rotation", "zoom"):
            fields[name] = arguments.number("Camera", name, fields[name])
        for name in ("viewport", "bounds"):
            fields[name] = arguments.numbers("Camera", name, fields[name], 4)
        fields["snap"] = arguments.flag("Camera", "snap", self.snap)
        fields["background"] = arguments.color("Camera", "background", self.background)
        fields["layers"] = tuple(arguments.layer("Camera", "layers", each) for each in layers)
        numbers = (self.x, self.y, self.z, self.rotation, self.zoom, *self.viewport, *self.bounds)
        if not all(map(math.isfinite, numbers)):
            fix = "Check its position, zoom, viewport and bounds, and what it follows."
            raise error("a camera has a number that is NaN or infinite", fix)
        if self.zoom <= 0:
            raise error(f"a camera's zoom is {self.zoom:g}", "Give a number above 0.")


@dataclass(frozen=True)
class TrailingCamera(Camera):
    """A snapping camera that follows an entity from a distance. See `snapping`."""

    trail: Trail = field(kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class FittedCamera:
    """A camera fitted to a frame: the viewport and affine of its `Pass`, and the point in its middle."""

    viewport: tuple[int, int, int, int]
    affine: Affine
    centre: tuple[float, float]

    def holds(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.bool_]:
        """Which of the frame's pixels are in the viewport."""
        left, top, width, height = self.viewport
        x, y = np.subtract(x, left), np.subtract(y, top)
        return np.asarray((x >= 0) & (x < width) & (y >= 0) & (y < height))

    def to_screen(self, x: ArrayLike, y: ArrayLike) -> Points:
        (a, b, e), (c, d, f) = self.affine
        x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
        return a * x + b * y + (e + self.viewport[0]), c * x + d * y + (f + self.viewport[1])

    def from_screen(self, x: ArrayLike, y: ArrayLike) -> Points:
        (a, b, e), (c, d, f) = self.affine
        x = np.asarray(x, np.float64) - (e + self.viewport[0])
        y = np.asarray(y, np.float64) - (f + self.viewport[1])
        return (d * x - b * y) / (a * d - b * c), (a * y - c * x) / (a * d - b * c)


def whole(value: float) -> int:
    """The nearest whole number. Unlike `round`, it takes every half up, so that equal gaps stay equal."""
    return math.floor(value + 0.5)


def fit(camera: Camera, view: View, size: Sequence[int], pixel_ratio: float = 1.0) -> FittedCamera:
    """Where a camera's picture falls in a frame of `size`. The viewport may be empty."""
    (canvas_x, canvas_y, *size), pixel_ratio = view.canvas(size, pixel_ratio)
    left, top, width, height = camera.viewport
    # Rounding the edges, and not the sizes, leaves no gap between the halves of a split screen.
    x0, x1 = (whole(min(max(edge, 0.0), 1.0) * size[0]) for edge in (left, left + width))
    y0, y1 = (whole(min(max(edge, 0.0), 1.0) * size[1]) for edge in (top, top + height))
    width, height = max(x1 - x0, 0), max(y1 - y0, 0)
    scale = camera.zoom * pixel_ratio
    cos, sin = math.cos(camera.rotation), math.sin(camera.rotation)
    (a, b, _), (c, d, _) = view.axes
    x, y = _projected(view, camera.x, camera.y, camera.z, camera.snap)

    def to_pixels(x: float, y: float) -> tuple[float, float]:
        return cos * scale * x + sin * scale * y, cos * scale * y - sin * scale * x

    def from_pixels(across: float, down: float) -> tuple[float, float]:
        return (cos * across - sin * down) / scale, (sin * across + cos * down) / scale

    if isinstance(camera, TrailingCamera) and camera.snap:
        subject = to_pixels(*_projected(view, *camera.trail.subject, True))
        x, y = from_pixels(*camera.trail.snap(to_pixels(x, y), subject, pixel_ratio))
    # The middle is a whole pixel, or a viewport of odd size would blur every sprite.
    middle_x, middle_y = width // 2, height // 2

    bound_x, bound_y, bound_width, bound_height = camera.bounds
    if bound_width > 0 and bound_height > 0:
        ground = [(u, v) for u in (bound_x, bound_x + bound_width) for v in (bound_y, bound_y + bound_height)]
        seen = [from_pixels(u - middle_x, v - middle_y) for u in (0, width) for v in (0, height)]
        x = _confine(x, [a * u + b * v for u, v in ground], [u for u, _ in seen])
        y = _confine(y, [c * u + d * v for u, v in ground], [v for _, v in seen])

    across, down = to_pixels(x, y)
    if camera.snap:
        across, down = whole(across), whole(down)
        x, y = from_pixels(across, down)  # Parallax must step when the camera does.
    affine = (
        (cos * scale, sin * scale, float(middle_x - across)),
        (-sin * scale, cos * scale, float(middle_y - down)),
    )
    return FittedCamera((canvas_x + x0, canvas_y + y0, width, height), affine, (x, y))


def fit_hud(canvas: Canvas) -> FittedCamera:
    return FittedCamera(canvas.box, ((canvas.scale, 0.0, 0.0), (0.0, canvas.scale, 0.0)), (0.0, 0.0))


def _projected(view: View, x: float, y: float, z: float, snap: bool) -> tuple[float, float]:
    """Project a world position. With `snap` it uses float32, as sprites do, so that both round to the same
    pixel.
    """
    (a, b, e), (c, d, f) = view.axes
    if snap and max(abs(x), abs(y), abs(z)) < 1e30:
        x, y, z = np.array((x, y, z), np.float32).tolist()
        return float(np.float32(a * x + b * y + e * z)), float(np.float32(c * x + d * y + f * z))
    return a * x + b * y + e * z, c * x + d * y + f * z


def _confine(centre: float, allowed: list[float], reach: list[float]) -> float:
    """Keep `centre + reach` within `allowed`, or if there is no room for that, centre it."""
    low, high = min(allowed) - min(reach), max(allowed) - max(reach)
    return min(max(centre, low), high) if low <= high else (low + high) / 2
