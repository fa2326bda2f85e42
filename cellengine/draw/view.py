"""The `view` of a game: the size of its picture, and where a world position falls in it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw import arguments

Projection = Literal["top_down", "isometric", "dimetric", "matrix"]
Scale = Literal["none", "fit", "integer", "fill"]
Matrix = tuple[tuple[float, float, float], tuple[float, float, float]]
Points = tuple[NDArray[np.floating], NDArray[np.floating]]

_BLACK = Color(0, 0, 0)


class Canvas(NamedTuple):
    """The part of a frame that the picture takes up."""

    box: tuple[int, int, int, int]
    """Left, top, width and height in the frame's pixels."""
    scale: float
    """The frame's pixels for each of the game's."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in the game's pixels."""
        return max(round(self.box[2] / self.scale), 1), max(round(self.box[3] / self.scale), 1)

    def from_frame(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.box[0]) / self.scale, (y - self.box[1]) / self.scale


@dataclass(frozen=True)
class View:
    """The `view` section of game.yaml: the size of the picture, and how the world is projected into it.

    Raises CellEngineError if a field is wrong, or does not suit `projection`.
    """

    projection: Projection = "top_down"
    """"top_down", "isometric", "dimetric", or "matrix" for one of your own."""
    size: tuple[int, int] = (800, 600)
    """The frame's width and height in pixels."""
    tile: tuple[float, float] = (64, 32)
    """The width and height in pixels of one unit of ground, in an isometric or dimetric view."""
    z_scale: float | None = None
    """The pixels by which one unit of z rises, in those views. None is the tile's height."""
    background: Color = _BLACK
    """The colour that each frame is cleared to."""
    matrix: Matrix | None = None
    """With the projection "matrix": pixels right, and pixels down, for each unit of x, y and z."""
    y_sort: bool | None = None
    """Whether sprites lower on the screen are drawn in front. None is true, except in a top-down view."""
    teleport_distance: float | None = None
    """An entity that moves farther than this in a tick is not interpolated. None is no limit."""
    scale: Scale = "none"
    """How the picture meets a frame of another size: "fit", "integer", "fill", or "none" to show more."""

    def __post_init__(self) -> None:
        self._check_fields()
        if (self.projection == "matrix") != (self.matrix is not None):
            fix = "Write both, as in {projection: matrix, matrix: [[32, 0, 0], [0, 24, -32]]}."
            raise error("a matrix and `projection: matrix` go together", fix, field="view.matrix")
        (a, b, _), (c, d, _) = self.axes
        if a * d == b * c:
            cause = "the matrix flattens the ground to a line, so that no pixel has a place in the world"
            raise error(cause, "Make its first two columns point different ways.", field="view.matrix")

    def _check_fields(self) -> None:
        fields = vars(self)  # The class is frozen.
        for name, choices in ("projection", get_args(Projection)), ("scale", get_args(Scale)):
            if not isinstance(fields[name], str) or fields[name] not in choices:
                raise arguments.refusal("View", name, fields[name], f"Give one of {', '.join(choices)}.")
        fields["size"] = arguments.pixels("View", "size", self.size)
        fields["tile"] = arguments.numbers("View", "tile", self.tile, 2)
        fields["background"] = arguments.color("View", "background", self.background)
        if self.matrix is not None:
            rows = arguments.several("View", "matrix", self.matrix, 2)
            fields["matrix"] = tuple(arguments.numbers("View", "matrix", row, 3) for row in rows)
        if self.y_sort is not None:
            fields["y_sort"] = arguments.flag("View", "y_sort", self.y_sort)
        for name in ("z_scale", "teleport_distance"):
            if fields[name] is not None:
                fields[name] = arguments.number("View", name, fields[name])

    @cached_property
    def axes(self) -> Matrix:
        """The projection as a matrix: pixels right, and pixels down, for each unit of x, y and z."""
        if self.matrix is not None:
            (a, b, e), (c, d, f) = self.matrix
            return (float(a), float(b), float(e)), (float(c), float(d), float(f))
        if self.projection == "top_down":
            return (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
        width, height = self.tile
        rise = height if self.z_scale is None else self.z_scale
        return (width / 2, -width / 2, 0.0), (height / 2, height / 2, -float(rise))

    @property
    def depth_unit(self) -> float:
        """Internal: the pixels down the screen that make one unit of depth."""
        return max(map(abs, self.axes[1][:2]))

    @property
    def is_upright(self) -> bool:
        """Internal: whether sprites stand on the ground, and sort by where they do."""
        return self.projection != "top_down" if self.y_sort is None else self.y_sort

    def canvas(self, size: Sequence[int], pixel_ratio: float = 1.0) -> Canvas:
        """Internal: where the picture falls in a frame of this size, and how much it is enlarged."""
        width, height = size
        if self.scale == "none" or not (width and height):
            return Canvas((0, 0, width, height), pixel_ratio)
        scale, largest = sorted((width / self.size[0], height / self.size[1]))
        if self.scale == "fill":
            return Canvas((0, 0, width, height), largest)
        if self.scale == "integer" and scale > 1:
            scale = float(math.floor(scale))
        across, down = (max(round(side * scale), 1) for side in self.size)
        return Canvas(((width - across) // 2, (height - down) // 2, across, down), scale)

    def project(self, x: ArrayLike, y: ArrayLike, z: ArrayLike = 0.0) -> Points:
        """Pixels right of and below world (0, 0, 0), for one world position or for arrays of them."""
        x, y, z = arguments.coordinates(x, y, z)
        (a, b, e), (c, d, f) = self.axes
        return a * x + b * y + e * z, c * x + d * y + f * z

    def unproject(self, x: ArrayLike, y: ArrayLike, z: ArrayLike = 0.0) -> Points:
        """The world x and y, at the height `z`, that `project` takes to these pixels."""
        x, y, z = arguments.coordinates(x, y, z)
        (a, b, e), (c, d, f) = self.axes
        x, y, area = x - e * z, y - f * z, a * d - b * c
        return (d * x - b * y) / area, (a * y - c * x) / area
