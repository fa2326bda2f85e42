"""A draw list resolved for one frame size: projected, culled and sorted. Back ends read nothing else."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import show
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.columns import DEFAULTS, DRAWN, Columns
from cellengine.draw.scratch import spread

Affine = tuple[tuple[float, float, float], tuple[float, float, float]]
"""`((a, b, x), (c, d, y))` takes the point (u, v) to `(a * u + b * v + x, c * u + d * v + y)`."""


class Sprites:
    """Read-only columns, one row a sprite or shape, from back to front.

    A column is C-contiguous, or else holds one value for all rows and has `strides[0] == 0`.
    The corner (u, v) of a row, with u and v from 0 to 1, lies at `(x, y) + matrix @ ((u - anchor_x) * width,
    (v - anchor_y) * height)` in projected pixels. A width or height of 0 is the texture's own.
    """

    DEFAULTS: ClassVar[Mapping[str, NDArray[Any]]] = {name: DEFAULTS[name] for name in DRAWN}
    """For each column's name, one row with its default: the value of every row, unless it is in `given`."""

    def __init__(
        self, textures: tuple[str, ...], sizes: NDArray[np.float32], columns: Columns, count: int
    ) -> None:
        self.textures = textures
        """The names that `texture` indexes. "" is one white pixel. These rows need not use every name."""
        self.sizes = sizes
        """The width and height of each of `textures`."""
        self.given: Mapping[str, NDArray[Any]] = {
            name: columns[name] for name in DRAWN if columns[name] is not DEFAULTS[name]
        }
        """By name, the columns that may differ from `DEFAULTS`.

        Each is C-contiguous, and has all the rows or one for all. This is the quickest form to upload.
        In a lit frame there is also `lift`: pixels above the ground, or infinity for a row that is not lit.
        """
        self._count = count
        if "lift" in columns:
            self.given = {**self.given, "lift": columns["lift"]}

    def _spread(self, name: str) -> NDArray[Any]:
        return spread(self.given.get(name, DEFAULTS[name]), self._count)

    @cached_property
    def x(self) -> NDArray[np.float32]:
        """The x of each anchor, in projected pixels."""
        return self._spread("x")

    @cached_property
    def y(self) -> NDArray[np.float32]:
        """The y of each anchor, in projected pixels."""
        return self._spread("y")

    @cached_property
    def matrix(self) -> NDArray[np.float32]:
        """The 2 x 2 matrix that turns and scales each about its anchor."""
        return self._spread("matrix")

    @cached_property
    def texture(self) -> NDArray[np.int32]:
        """Each row's index into `textures`."""
        return self._spread("texture")

    @cached_property
    def width(self) -> NDArray[np.float32]:
        """In pixels, before `matrix`. 0 is the texture's own width."""
        return self._spread("width")

    @cached_property
    def height(self) -> NDArray[np.float32]:
        """In pixels, before `matrix`. 0 is the texture's own height."""
        return self._spread("height")

    @cached_property
    def anchor_x(self) -> NDArray[np.float32]:
        """Where the anchor is, from 0 at the left edge to 1 at the right."""
        return self._spread("anchor_x")

    @cached_property
    def anchor_y(self) -> NDArray[np.float32]:
        """Where the anchor is, from 0 at the top edge to 1 at the bottom."""
        return self._spread("anchor_y")

    @cached_property
    def color(self) -> NDArray[np.uint8]:
        """RGBA with straight alpha, which multiplies the texture."""
        return self._spread("color")

    @cached_property
    def additive(self) -> NDArray[np.bool_]:
        """Adds its premultiplied colour to what is behind it, and hides none of that."""
        return self._spread("additive")

    @cached_property
    def ellipse(self) -> NDArray[np.bool_]:
        """Only the ellipse inside the quad is drawn."""
        return self._spread("ellipse")

    @cached_property
    def border(self) -> NDArray[np.float32]:
        """Above 0, only a band this wide inside the edge is drawn. In units of `width`, before `matrix`."""
        return self._spread("border")

    @cached_property
    def seamless(self) -> NDArray[np.bool_]:
        """A tile, whose cut-out edges meet its neighbours'. Filtering should leave no gap between them."""
        return self._spread("seamless")

    def __len__(self) -> int:
        """The number of rows."""
        return self._count

    def __repr__(self) -> str:
        return f"<Sprites: {len(self)} rows, textures {show(self.textures)}>"

    def quads(self) -> NDArray[np.float64]:
        """For each row, the 2 x 3 affine from (u, v) to projected pixels."""
        given = np.stack([self.width, self.height], -1).astype(np.float64)
        sides = self.matrix * np.where(given == 0, self.sizes[self.texture], given)[:, None, :]
        anchor = np.stack([self.anchor_x, self.anchor_y], -1)[..., None]
        return np.concatenate([sides, np.stack([self.x, self.y], -1)[..., None] - sides @ anchor], -1)


@dataclass(frozen=True, eq=False)
class Run:
    """Rows that one draw call can draw. There is always at least one."""

    sprites: Sprites
    """The rows, from back to front."""
    material: str
    """The name of its material among the assets, or "" for the standard one."""
    values: Mapping[str, NDArray[np.float32]]
    """The material's per-instance fields, as columns like those of `sprites`: [n] or [n, k]."""
    key: int | None = None
    """Set for a static run. The same key always comes with the same `sprites`, so an upload can be kept."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Projected pixels to add to every position. Only static runs have any."""
    opacity: float = 1.0
    """Multiplies every alpha. Only static runs have any but 1."""
    blend: str = "normal"
    """How each row is blended with what is behind it: a value of `map_layer.blend`."""
    lit: bool = True
    """False for a static run that the pass's lighting leaves alone."""


@dataclass(frozen=True, eq=False)
class Hook:
    """A function for the back end to call at this point of a pass."""

    function: Callable[..., Any]
    """What was given to `DrawList.add_hook`. The back end decides its arguments."""


@dataclass(frozen=True, eq=False)
class Pass:
    """What one camera sees, or the HUD. Nothing is drawn outside the viewport."""

    viewport: tuple[int, int, int, int]
    """Left, top, width and height in the frame's pixels. It is within the frame, and never empty."""
    background: Color | None
    """Blended over the viewport first."""
    affine: Affine
    """From projected pixels to pixels right of and below the viewport's top left corner."""
    runs: tuple[Run | Hook, ...]
    """What to draw or call, in order."""
    lighting: Any = None
    """A `Lighting`, if the world has lights. It applies to the background too."""
    effects: tuple[Any, ...] = ()
    """Each `ScreenEffect` that is then applied to the viewport, in order."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Cleared to `background`, then drawn pass by pass. Valid until the world changes or is drawn again."""

    size: tuple[int, int]
    """The width and height in real pixels."""
    background: Color
    """The colour to clear it to."""
    passes: tuple[Pass, ...]
    """One for each camera, lowest first, and then one for the HUD if anything is on it.

    If `view.scale` leaves bars, an empty pass comes first, which paints the view's background between them.
    Screen effects and fades have passes with no runs, before the HUD's or after it.
    """
    scale: float = 1.0
    """Real pixels for each of the game's."""
