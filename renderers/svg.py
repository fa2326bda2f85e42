"""The SVG back end: one element a sprite, with each image embedded once. It needs no GL."""

import base64
import io
import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from cellengine import Assets, CellEngineWarning, Color
from cellengine.draw import Backend, Frame, FrameStats, Pass, Run, WindowOptions

_WHITE = (255, 255, 255)
# A viewer that lacks plus-lighter falls back to screen, which looks similar.
_ADDITIVE = ' style="mix-blend-mode:screen;mix-blend-mode:plus-lighter"'
# Not every viewer can be told to keep texels crisp, so a magnified image is embedded enlarged.
_MOST_TIMES, _MOST_ENLARGED_PIXELS = 8, 2**20
# Viewers are slow at filters, so up to this many pixels a tinted image is embedded as a copy.
_SMALL_IMAGE = 128 * 128


class SVGBackend(Backend):
    """`draw` builds the document, and `encode` returns it."""

    suffix = ".svg"

    def __init__(self, assets: Assets, size: tuple[int, int], window: WindowOptions | None) -> None:
        super().__init__(assets, size, window)
        self._document = ""
        self._definitions: dict[object, tuple[str, str]] = {}
        self._warned: set[str] = set()

    def draw(self, frame: Frame) -> FrameStats:
        self._definitions.clear()
        body = [line for view in frame.passes for line in self._pass(view)]
        width, height = frame.size
        lines = [
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
            f' width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
            "<defs>",
            *(element for _, element in self._definitions.values()),
            "</defs>",
            *_wash(frame.background, width, height),
            *body,
            "</svg>\n",
        ]
        self._document = "\n".join(lines)
        runs = [run for view in frame.passes for run in view.runs if isinstance(run, Run)]
        return FrameStats(instances=sum(len(run.sprites) for run in runs))

    def encode(self) -> bytes:
        return self._document.encode()

    def _pass(self, view: Pass) -> Iterator[str]:
        left, top, width, height = view.viewport
        yield f'<svg x="{left}" y="{top}" width="{width}" height="{height}">'
        lighting, runs = view.lighting, [run for run in view.runs if isinstance(run, Run)]
        yield from _wash(lighting and lighting.backdrop, width, height)
        yield from _wash(view.background, width, height)
        if len(runs) < len(view.runs):
            self._warn("draw hooks are left out")
        if any(run.material for run in runs):
            self._warn("materials are ignored")
        if view.effects:
            self._warn("screen effects are left out")
        for run in runs:
            yield from self._run(run, view, _lit_rows(run) if lighting else True)
        if lighting:
            from ._svg_lights import light_group

            yield from light_group(view, lighting, self._define)
            for run in runs:
                yield from self._run(run, view, ~_lit_rows(run))
        yield "</svg>"

    def _run(self, run: Run, view: Pass, chosen: Any) -> Iterator[str]:
        sprites, affine = run.sprites, np.array(view.affine)
        with np.errstate(all="ignore"):
            quads = sprites.quads()
            quads[:, :, 2] += run.offset
            quads = affine[:, :2] @ quads
            quads[:, :, 2] += affine[:, 2]
            given = np.stack([sprites.width, sprites.height], -1)
            bands = sprites.border[:, None] / abs(np.where(given == 0, sprites.sizes[sprites.texture], given))
            # A static run comes whole, and most of a large map is out of sight.
            low = quads[:, :, 2] + np.minimum(quads[:, :, :2], 0).sum(-1)
            high = quads[:, :, 2] + np.maximum(quads[:, :, :2], 0).sum(-1)
            seen = ((high > 0) & (low < view.viewport[2:])).all(-1) & np.isfinite(quads).all((1, 2))
            seen &= np.linalg.det(quads[:, :, :2]) != 0
            seen &= chosen
        mode = "" if run.blend == "normal" else f' style="mix-blend-mode:{run.blend.replace("_", "-")}"'
        blend = _ADDITIVE if run.blend == "add" else mode
        columns = quads, sprites.texture, sprites.color, sprites.additive, sprites.ellipse, bands
        for quad, texture, color, additive, ellipse, band in zip(
            *(column[seen].tolist() for column in columns), strict=True
        ):
            (a, c, e), (b, d, f) = quad
            look = _opacity(color[3] / 255 * run.opacity) + (_ADDITIVE if additive else blend)
            if name := sprites.textures[texture]:
                width, height = self.assets.size(name)
                a, b, c, d = a / width, b / width, c / height, d / height
                room = min(_MOST_TIMES, math.isqrt(_MOST_ENLARGED_PIXELS // (width * height)))
                times = max(min(round(max(math.hypot(a, b), math.hypot(c, d))), room), 1)
                shape = f'use xlink:href="#{self._image(name, tuple(color[:3]), times)}"'
            else:
                shape = f'{_outline(ellipse, *band)} fill="{_hex(color)}"'
            yield f'<{shape} transform="matrix({_numbers((a, b, c, d, e, f))})"{look}/>'

    def _image(self, name: str, tint: tuple[int, ...], times: int) -> str:
        """The id of an image that is embedded `times` its size, which is defined if it is new."""
        key = name, tint, times
        if key not in self._definitions:
            pixels = self.assets.image(name)
            height, width, _ = pixels.shape
            if tint == _WHITE or width * height <= _SMALL_IMAGE:
                tinted, png = (pixels * (np.array([*tint, 255]) / 255)).round().astype(np.uint8), io.BytesIO()
                Image.fromarray(tinted.repeat(times, 0).repeat(times, 1)).save(png, "PNG")
                data = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
                self._define(key, "image", f'width="{width}" height="{height}" xlink:href="{data}"/>')
            else:
                plain = self._image(name, _WHITE, times)
                self._define(key, "use", f'xlink:href="#{plain}" filter="url(#{self._filter(tint)})"/>')
        return self._definitions[key][0]

    def _filter(self, tint: tuple[int, ...]) -> str:
        if tint not in self._definitions:
            values = _numbers((np.eye(4, 5) * np.array([*tint, 255, 0]) / 255).flat)
            rest = f'color-interpolation-filters="sRGB"><feColorMatrix values="{values}"/></filter>'
            self._define(tint, "filter", rest)
        return self._definitions[tint][0]

    def _define(self, key: object, tag: str, rest: str) -> str:
        name = f"d{len(self._definitions)}"
        return self._definitions.setdefault(key, (name, f'<{tag} id="{name}" {rest}'))[0]

    def _warn(self, what: str) -> None:
        if what not in self._warned:
            self._warned.add(what)
            warnings.warn(f"the svg renderer has no GL, so {what}.", CellEngineWarning, stacklevel=1)


def _lit_rows(run: Run) -> Any:
    return run.lit & ~run.sprites.additive & np.isfinite(run.sprites.given.get("lift", 0.0))


def _outline(ellipse: bool, across: float, down: float) -> str:
    """A shape in the unit square, with a hole if its border leaves one."""
    if not (0 < across < 0.5 and 0 < down < 0.5):
        return 'circle cx=".5" cy=".5" r=".5"' if ellipse else 'rect width="1" height="1"'
    rings = []
    for x, y in ((0.0, 0.0), (across, down)):
        half_turn = f"A{0.5 - x:.7g} {0.5 - y:.7g} 0 0 0 "
        rings.append(
            f"M{x:.7g} .5{half_turn}{1 - x:.7g} .5{half_turn}{x:.7g} .5Z"
            if ellipse
            else f"M{x:.7g} {y:.7g}H{1 - x:.7g}V{1 - y:.7g}H{x:.7g}Z"
        )
    return f'path fill-rule="evenodd" d="{"".join(rings)}"'


def _wash(color: Color | None, width: int, height: int) -> Iterator[str]:
    if color is not None and color.a:
        yield f'<rect width="{width}" height="{height}" fill="{_hex(color)}"{_opacity(color.a / 255)}/>'


def _hex(color: Iterable[int]) -> str:
    return f"#{bytes(color)[:3].hex()}"


def _opacity(alpha: float) -> str:
    return f' opacity="{alpha:.4g}"' if alpha < 1 else ""


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value + 0.0:.7g}" for value in values)
