"""TrueType and OpenType fonts, whose glyphs are pictures named `font#size:code`."""

import functools
import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.formats import Pixels
from cellengine.draw.once import OnceCache

SHAPES = bool(features.check("raqm"))
"""Whether Pillow can join and reorder letters, for which it needs the FriBiDi library."""

# Pillow's own font has little beyond ASCII. These come with Linux, macOS or Windows, and Pillow finds them.
_INSTALLED = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "NotoSansCJK-Regular.ttc"),
    *("Arial.ttf", "Arial Unicode.ttf", "arial.ttf", "seguisym.ttf", "msyh.ttc", "malgun.ttf"),
)
_GLYPH = re.compile(r"([0-9]{1,4}):([0-9a-f]{1,6}(?:\.[0-9a-f]{1,6}){0,63})")
_NO_CHARACTER = "\U0010ffff"
_PROBE_SIZE = 32
_REMEMBERED = 16_384
# FreeType's faces share one library object, which is not safe across threads.
_FREETYPE = threading.RLock()


@dataclass(frozen=True, slots=True)
class Glyph:
    """A glyph's metrics in whole pixels. `left` and `top` are its picture's offset from the pen, on the
    baseline.
    """

    part: str
    left: int
    top: int
    width: int
    height: int
    advance: int


class Font:
    """One font, at any size. A glyph here is whatever is drawn in one piece: a letter, or a joined word."""

    def __init__(self, label: str, source: Callable[[], Any]) -> None:
        self._label, self._source = label, source
        self._faces = functools.lru_cache(32)(self._open)
        self.has = functools.lru_cache(_REMEMBERED)(self._has)
        self.glyph = functools.lru_cache(_REMEMBERED)(self._glyph)
        self.kerning = functools.lru_cache(_REMEMBERED)(self._kerning)
        self._box = self._look(_NO_CHARACTER)

    def __repr__(self) -> str:
        return f"<Font {self._label}>"

    def metrics(self, size: int) -> tuple[int, int]:
        """A line's ascent and its full height, in pixels."""
        with self._reading():
            face = self._faces(size, False)
            ascent, descent = face.getmetrics()
            return ascent, max(face.font.height, ascent + descent)

    def size(self, part: str) -> tuple[int, int]:
        glyph = self.glyph(*read_glyph_name(part))
        return max(glyph.width, 1), max(glyph.height, 1)

    def image(self, part: str) -> Pixels:
        text, size = read_glyph_name(part)
        glyph, coverage = self.glyph(text, size), Image.new("L", self.size(part))
        with self._reading():
            face = self._faces(size, len(text) > 1)
            ImageDraw.Draw(coverage).text((-glyph.left, -glyph.top), text, 255, face, "ls")
        pixels = np.full((coverage.height, coverage.width, 4), 255, np.uint8)
        pixels[..., 3] = np.asarray(coverage)
        return pixels

    def _open(self, size: int, shaped: bool) -> ImageFont.FreeTypeFont:
        # The basic engine's advances are hinted to whole pixels, and the same on every machine.
        engine = ImageFont.Layout.RAQM if shaped and SHAPES else ImageFont.Layout.BASIC
        return ImageFont.FreeTypeFont(self._source(), size, layout_engine=engine)

    def _look(self, character: str) -> tuple[object, ...]:
        with self._reading():
            face = self._faces(_PROBE_SIZE, False)
            return face.getbbox(character), face.getlength(character), bytes(face.getmask(character))

    def _has(self, text: str) -> bool:
        # Pillow cannot list a font's characters, so compare with the box that it draws for a missing one.
        return all(self._look(character) != self._box for character in text)

    def _glyph(self, text: str, size: int) -> Glyph:
        with self._reading():
            face = self._faces(size, len(text) > 1)
            left, top, right, bottom = map(int, face.getbbox(text, anchor="ls"))
            advance = round(face.getlength(text))
        if max(right - left, bottom - top) > limits.IMAGE_SIDE:
            raise error(f"{show(text)} is too large at size {size}", "Use a smaller size.", file=self._label)
        if right > left and bottom > top:
            # A quad's edge is hard, so text that turns or lies between pixels needs a clear margin.
            left, top, right, bottom = left - 1, top - 1, right + 1, bottom + 1
        part = f"{size}:{'.'.join(f'{ord(character):x}' for character in text)}"
        return Glyph(part, left, top, right - left, bottom - top, advance)

    def _kerning(self, first: str, second: str, size: int) -> int:
        if not SHAPES:
            return 0
        with self._reading():
            face, plain = self._faces(size, True), ["-liga", "-clig", "-calt"]
            both, *apart = (face.getlength(text, features=plain) for text in (first + second, first, second))
        return round(both - sum(apart))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with _FREETYPE:
                yield
        except (OSError, ValueError, Image.DecompressionBombError) as failure:
            fix = "Use a TrueType or OpenType font that has outlines."
            raise error(f"the font cannot be used ({failure})", fix, file=self._label) from None


class DefaultFonts:
    """Pillow's font, and behind it those that are installed. Their glyphs are named `#size:code`."""

    def __init__(self) -> None:
        bundled = ImageFont.load_default(_PROBE_SIZE)
        if not isinstance(bundled, ImageFont.FreeTypeFont):
            raise error(
                "text cannot be drawn, because this Pillow was built without FreeType", "Reinstall it."
            )
        self.bundled = Font("the default font", lambda: io.BytesIO(bundled.font_bytes))
        self._installed = OnceCache(_find_installed)

    def choose(self, text: str) -> Font:
        """The first font that has all of `text`. If none does, Pillow's own, which draws a box
        in its place.
        """
        if self.bundled.has(text):
            return self.bundled
        installed = (self._installed[name] for name in _INSTALLED)
        return next((font for font in installed if font and font.has(text)), self.bundled)

    def size(self, part: str) -> tuple[int, int]:
        return self.choose(read_glyph_name(part)[0]).size(part)

    def image(self, part: str) -> Pixels:
        return self.choose(read_glyph_name(part)[0]).image(part)


@functools.cache
def default_fonts() -> DefaultFonts:
    return DefaultFonts()


def _find_installed(name: str) -> Font | None:
    try:
        with _FREETYPE:
            path = ImageFont.truetype(name).path
        return Font(name, lambda: path)
    except (OSError, CellEngineError):
        return None


def read_font(path: Path, label: str) -> Font:
    """Read a font file. Raises CellEngineError or OSError."""
    if not path.is_file():
        raise error("it is not an ordinary file", "Replace it with one, or remove it.")
    if path.stat().st_size > limits.FONT_BYTES:
        cause = f"the font is larger than {limits.FONT_BYTES >> 20} MiB, which is the limit"
        raise error(cause, "Keep only the characters that the game needs.")
    data = path.read_bytes()
    return Font(label, lambda: io.BytesIO(data))


def read_glyph_name(part: str) -> tuple[str, int]:
    """Parse the `size:code` part of a glyph's name into its characters and size. Raises CellEngineError."""
    if match := _GLYPH.fullmatch(part):
        size, codes = int(match[1]), [int(code, 16) for code in match[2].split(".")]
        if 0 < size <= limits.FONT_SIZE and all(0x20 <= code < 0x110000 for code in codes):
            return "".join(map(chr, codes)), size
    raise error(
        f"{show(part)} is not the name of a glyph", "Draw a font with the text cell, not as a texture."
    )
