"""The draw list: what one frame shows, in world coordinates and in terms of no renderer."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error, show
from cellengine.core.schema.color import Color
from cellengine.draw import arguments
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import Camera, FittedCamera, fit, fit_hud
from cellengine.draw.columns import DEFAULTS, DrawRows, one_row
from cellengine.draw.frame import Frame, Hook, Pass
from cellengine.draw.overlay import TOP_LAYER, Overlay
from cellengine.draw.reader import ColumnReader, Textures
from cellengine.draw.scratch import Scratch, sealed
from cellengine.draw.singles import NUMBERS, glyph_rows, single_row
from cellengine.draw.stage import Stage
from cellengine.draw.static import StaticCall, StaticSprites
from cellengine.draw.view import View
from cellengine.draw.visibility import Opacities, faded

if TYPE_CHECKING:
    from cellengine.draw.finish import ScreenFinish

_DEFAULT_CAMERA = Camera()
_UNDER_OVERLAYS = Camera(layers=(-TOP_LAYER - 1, TOP_LAYER - 1))
_OVER_OVERLAYS = Camera(layers=(TOP_LAYER, TOP_LAYER))
_BARS = Color(0, 0, 0)
_SIZE = "width", "height"
_TINY, _HUGE = 2.0**-150, 1e38
"""As a float32, a size up to the first is 0, and twice the second still fits."""


class DrawList:
    """What one frame shows. Draw systems fill it, and a renderer draws its `frame`.

    Positions are in the world, and sizes are pixels. Unless a method says otherwise, each argument is one
    value for all, or one for each position. A wrong one raises CellEngineError, and nothing is added.
    A read-only array is not copied, so a list is good only until its world changes.

    With `screen`, a point of the frame from (0, 0) at the top left to (1, 1) at the bottom right, a thing is
    on the HUD, and x and y are pixels from that point. Rows where it is NaN stay in the world.
    """

    def __init__(self) -> None:
        self._added, self._resolved = Scratch(), Scratch()
        self._world, self._hud = Stage(self._resolved, hud=False), Stage(self._resolved, hud=True)
        self.cameras: list[Camera] = []
        """Internal: the cameras added so far."""
        self.overlays: list[Overlay] = []
        """Internal: what the interface draws over the HUD, from back to front."""
        self.space: Callable[[], tuple[float, float, float, float]] | None = None
        """Internal: gives the left, top, width and height of a space that wraps."""
        self.shown_in: Callable[[Any], None] | None = None
        """Internal: what a renderer calls with itself when it draws this list in a window."""
        self.density = 1.0
        """Internal: the real pixels for each of the game's, at which glyphs are drawn."""
        self.finish: ScreenFinish | None = None
        """Internal: the frame's shakes, screen effects and fade."""
        self._lighting: Callable[[Camera, FittedCamera], Any] | None = None
        self._default_fit: tuple[Any, Any] = None, None
        self._extras: tuple[str, Any] | None = None
        self._held: list[object] = []
        self._held_before: list[object] = []

    def __len__(self) -> int:
        """The number of sprites and shapes added, before any culling."""
        return len(self._world) + len(self._hud)

    def __repr__(self) -> str:
        return f"<DrawList: {len(self)} sprites>"

    def clear(self) -> None:
        """Remove everything, to start a new frame. `World.draw` does this for its own list."""
        self._added.reset()
        self._world.clear()
        self._hud.clear()
        self.cameras.clear()
        self._extras = self._lighting = self.finish = None
        self.overlays.clear()
        self._held_before, self._held = self._held, []

    def add_sprites(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike = 0.0,
        *,
        texture: Textures = "",
        width: ArrayLike = 0.0,
        height: ArrayLike = 0.0,
        color: ArrayLike = "#ffffff",
        anchor_x: ArrayLike = 0.5,
        anchor_y: ArrayLike = 0.5,
        layer: ArrayLike = 0,
        additive: ArrayLike = False,
        rotation: ArrayLike = 0.0,
        matrix: ArrayLike | None = None,
        depth: ArrayLike = 0.0,
        screen: ArrayLike | None = None,
        parallax: ArrayLike | None = None,
        material: str = "",
        values: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Add a sprite at each position. The first keywords mean what the `sprite` cell's fields do.

        A sprite is turned about its anchor by `rotation`, and then by the 2 x 2 `matrix`. `depth` is added
        to the depth that it sorts by. `parallax` is how fast it scrolls, across and down: (1, 1) is with the
        world. `material` is one name for the call, and each of its `values` a number, [n], [n, k] or [1, k].
        """
        given = locals().copy()  # A debugger adds later variables to the dict itself.
        if record := single_row(given):
            self._stage(screen).add_records(record, [given["texture"]])
        else:
            self._add(self._read("add_sprites", given))

    def add_rectangles(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike = 0.0,
        *,
        width: ArrayLike,
        height: ArrayLike,
        border: ArrayLike = 0.0,
        color: ArrayLike = "#ffffff",
        anchor_x: ArrayLike = 0.5,
        anchor_y: ArrayLike = 0.5,
        layer: ArrayLike = 0,
        additive: ArrayLike = False,
        rotation: ArrayLike = 0.0,
        matrix: ArrayLike | None = None,
        screen: ArrayLike | None = None,
    ) -> None:
        """Add rectangles, filled or with a `border` that many pixels wide. An empty one is left out."""
        given = locals().copy()
        if not (record := single_row(given)):
            self._add_shapes(self._read("add_rectangles", given))
        elif _has_area(given["width"], given["height"]):
            self._stage(screen).add_records(record, [""])

    def add_circles(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike = 0.0,
        *,
        radius: ArrayLike,
        border: ArrayLike = 0.0,
        color: ArrayLike = "#ffffff",
        layer: ArrayLike = 0,
        additive: ArrayLike = False,
        matrix: ArrayLike | None = None,
        screen: ArrayLike | None = None,
    ) -> None:
        """Add discs, or rings with a `border` inside the radius. A `matrix` can make them ellipses."""
        given = locals() | {"ellipse": True}
        plain = type(radius) in NUMBERS and abs(given["radius"]) < _HUGE
        if plain and (record := single_row(given | dict.fromkeys(_SIZE, 2.0 * given["radius"]))):
            if _has_area(given["radius"], given["radius"]):
                self._stage(screen).add_records(record, [""])
            return
        rows = self._read("add_circles", given)
        with np.errstate(over="ignore"):
            rows.columns["width"] = rows.columns["height"] = sealed(rows.columns.pop("radius") * 2)
        self._add_shapes(rows)

    def add_lines(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike = 0.0,
        *,
        to_x: ArrayLike,
        to_y: ArrayLike,
        to_z: ArrayLike | None = None,
        width: ArrayLike = 1.0,
        color: ArrayLike = "#ffffff",
        layer: ArrayLike = 0,
        additive: ArrayLike = False,
        screen: ArrayLike | None = None,
    ) -> None:
        """Join world positions with lines `width` pixels wide. `to_z` defaults to `z`.

        A line has square ends that stop at its points, and sorts by the depth of its middle.
        """
        given: dict[str, Any] = locals() | {"to_z": z if to_z is None else to_z}
        if not (record := single_row(given)):
            rows = self._read("add_lines", given)
            self._add(rows, rows.columns["width"] > 0)
        elif given["width"] > _TINY:
            self._stage(screen).add_records(record, [""], lines=True)

    def add_static(
        self,
        sprites: StaticSprites,
        x: float = 0.0,
        y: float = 0.0,
        z: float = 0.0,
        *,
        layer: int = 0,
        parallax: float | tuple[float, float] = (1.0, 1.0),
        opacity: float = 1.0,
    ) -> None:
        """Add a batch, moved by (x, y, z). It is drawn in its own order, under the sprites of its layer."""
        if not isinstance(sprites, StaticSprites):
            raise error(f"add_static was given {show(sprites)}", "Give a StaticSprites, made once and kept.")
        given = {"x": x, "y": y, "z": z, "opacity": opacity}
        x, y, z, opacity = (arguments.number("add_static", name, each) for name, each in given.items())
        layer = arguments.layer("add_static", "layer", layer)
        parallax = arguments.rates("add_static", "parallax", parallax)
        self.add_static_call(StaticCall(sprites, (x, y, z), layer, parallax, opacity, "normal"))

    def add_hook(self, function: Callable[..., Any], *, layer: int = 0, hud: bool = False) -> None:
        """Have the renderer call `function` over this layer's sprites, once for each camera or on the HUD."""
        if not callable(function):
            raise error(f"add_hook was given {show(function)}", "Give a function.")
        layer, hud = arguments.layer("add_hook", "layer", layer), arguments.flag("add_hook", "hud", hud)
        (self._hud if hud else self._world).hooks.append((layer, Hook(function)))

    def add_camera(self, camera: Camera) -> None:
        """Show the world through a camera, over those added before. With none, one looks at (0, 0)."""
        if not isinstance(camera, Camera):
            raise error(f"add_camera was given {show(camera)}", "Give a cellengine.draw.Camera.")
        self.cameras.append(camera)

    @contextmanager
    def unlit(self) -> Iterator[None]:
        """Use it with `with`. What is added inside keeps its own colours, whatever the lighting."""
        stage = self._world
        rows, statics = len(stage.added), len(stage.shown)
        yield
        for each in stage.added[rows:]:
            each.columns = each.columns | {"unlit": one_row(True, np.bool_)}
        stage.unlit_batches += [each.sprites for each in stage.shown[statics:]]

    def frame(
        self, view: View, assets: BaseAssets, size: tuple[int, int] | None = None, pixel_ratio: float = 1.0
    ) -> Frame:
        """Project, cull and sort for a frame of `size` real pixels, with `pixel_ratio` of them to a game's.

        The default size is the view's. The result is good until the list is next resolved or cleared.
        Raises CellEngineError if a texture cannot be loaded.
        """
        if not (isinstance(view, View) and hasattr(assets, "load")):
            raise error(f"frame was given {show(view)} and {show(assets)}", "Give game.view and game.assets.")
        size = view.size if size is None else arguments.pixels("frame", "size", size)
        pixel_ratio = arguments.positive("frame", "pixel_ratio", pixel_ratio)
        return self.resolve(view, assets, size, pixel_ratio)

    def resolve(self, view: View, assets: BaseAssets, size: tuple[int, int], pixel_ratio: float) -> Frame:
        """Internal: `frame`, for arguments that are known to be right."""
        self._resolved.reset()
        self._world.prepare(view, assets)
        passes, canvas, cleared = [], view.canvas(size, pixel_ratio), view.background
        if canvas.box[2:] != size and cleared.a:
            passes.append(Pass(canvas.box, cleared, fit_hud(canvas).affine, ()))
            cleared = _BARS
        first, finish = len(passes), self.finish
        for camera in self.cameras or (_DEFAULT_CAMERA,):
            if camera is not _DEFAULT_CAMERA:
                fitted = fit(camera, view, size, pixel_ratio)
            else:
                if self._default_fit[0] != (view, size, pixel_ratio):
                    self._default_fit = (view, size, pixel_ratio), fit(camera, view, size, pixel_ratio)
                fitted = self._default_fit[1]
            if fitted.viewport[2] and fitted.viewport[3]:
                background = camera.background if camera.background.a else None
                stage = self._world
                effects: tuple[Any, ...] = ()
                if finish:
                    fitted = finish.shaken(camera, fitted, self.cameras, canvas.scale)
                    effects = tuple(finish.camera_effects.get(camera.entity, ()))
                if self.space:
                    from cellengine.draw.repeats import repeats

                    stage = stage.repeated(camera, repeats(self.space(), view, fitted))
                lighting = self._lighting and self._lighting(camera, fitted)
                if lighting and view.background.a == 255 and _is_bare(fitted.viewport, passes[first:]):
                    lighting = lighting._replace(backdrop=view.background)
                runs = stage.runs(camera, fitted)
                passes.append(Pass(fitted.viewport, background, fitted.affine, runs, lighting, effects))
        if finish and size[0] and size[1]:
            passes += finish.passes(canvas, over_hud=False)
        if (self._hud.added or self._hud.hooks or self.overlays) and size[0] and size[1]:
            self._hud.prepare(view, assets)
            passes += self._hud_passes(fit_hud(canvas))
        if finish and size[0] and size[1]:
            passes += finish.passes(canvas, over_hud=True)
        return Frame(size, cleared, tuple(passes), canvas.scale)

    def _hud_passes(self, fitted: FittedCamera) -> list[Pass]:
        def layers(camera: Camera) -> Pass:
            return Pass(fitted.viewport, None, fitted.affine, self._hud.runs(camera, fitted))

        if not self.overlays:
            return [layers(_DEFAULT_CAMERA)]
        overlays = [overlay.drawn(fitted) for overlay in self.overlays]
        passes = layers(_UNDER_OVERLAYS), *overlays, layers(_OVER_OVERLAYS)
        return [each for each in passes if each and each.runs]

    def light_with(self, lighting: Callable[[Camera, FittedCamera], Any], layers: tuple[int, int]) -> None:
        """Internal: light these layers of the world. `lighting` gives a camera's `Lighting`, or None."""
        self._lighting, self._world.lit_layers = lighting, layers

    def keep_alive(self, made: object) -> None:
        """Internal: hold a reference through the next frame, so that a weak cache keeps the object."""
        self._held.append(made)

    def add_static_call(self, call: StaticCall) -> None:
        """Internal: like `add_static`, for a batch that works out its own run for each camera."""
        self._world.shown.append(call)

    def _read(self, method: str, given: Mapping[str, Any]) -> DrawRows:
        return ColumnReader(method, self._added).rows(given)

    def _stage(self, screen: Any) -> Stage:
        return self._world if screen is None or math.isnan(screen[0]) else self._hud

    def add_glyphs(self, record: bytes, screen: Any, glyphs: Any) -> None:
        """Internal: add a `GlyphBatch` of one text, whose place and look are a record from `single_row`."""
        rows = glyph_rows(record, glyphs.columns)
        self._stage(screen).add_records(rows, map(glyphs.names.__getitem__, glyphs.columns["texture"].data))

    def add_cells(self, rows: DrawRows, given: Mapping[str, Any], opacity: Opacities | None) -> None:
        """Internal: add sprites that were read from cells, with more keywords of `add_sprites`."""
        if given:
            if unknown := given.keys() - {"x", "y", "z", *(DrawList.add_sprites.__kwdefaults__ or ())}:
                raise TypeError(f"add_sprites() got an unexpected keyword argument {min(unknown)!r}")
            ColumnReader("add_sprites", self._added).rows(given, rows)
        if opacity is None:
            self._add(rows)
            return
        if np.count_nonzero(opacity == 1) < np.count_nonzero(shown := opacity > 0):
            rows.columns["color"] = faded(rows.columns["color"], opacity)
        self._add(rows, shown)

    def set_extras(self, *, blend: str = "normal", footprints: NDArray[Any] | None = None) -> None:
        """Internal: give the rows of the next call that has arrays a blend mode, and their `Footprints`."""
        self._extras = None if blend == "normal" and footprints is None else (blend, footprints)

    def add_tiles(self, **given: Any) -> None:
        """Internal: like `add_sprites`, for sprites that must meet without seams."""
        self._add(self._read("add_sprites", {**given, "seamless": True}))

    def _add_shapes(self, rows: DrawRows) -> None:
        # Drop shapes of size 0 here: later they are drawn as sprites, for which 0 means the texture's size.
        self._add(rows, (rows.columns["width"] != 0) & (rows.columns["height"] != 0))

    def _add(self, rows: DrawRows, kept: NDArray[np.bool_] | None = None) -> None:
        if self._extras is not None:
            (rows.blend, footprints), self._extras = self._extras, None
            if footprints is not None:
                rows.columns["footprint"], self._world.has_footprints = sealed(footprints), True
        if kept is not None:
            rows = rows.only(kept, self._added)
        if rows.columns["screen"] is DEFAULTS["screen"]:
            self._world.add(rows)
        elif len(screen := rows.columns["screen"]) == 1:
            self._stage(screen[0]).add(rows)
        else:
            in_world = np.isnan(screen[:, 0])
            self._world.add(rows.only(in_world, self._added))
            self._hud.add(rows.only(~in_world, self._added))


def _is_bare(viewport: tuple[int, int, int, int], earlier: list[Pass]) -> bool:
    """Whether none of the earlier passes reaches into a viewport."""
    x, y, width, height = viewport
    boxes = (each.viewport for each in earlier)
    return not any(a < x + width and x < a + c and b < y + height and y < b + d for a, b, c, d in boxes)


def _has_area(width: float, height: float) -> bool:
    return not (abs(width) <= _TINY or abs(height) <= _TINY)
