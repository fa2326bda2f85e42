"""Packs every image in use into one GL texture that grows, so that a frame can be one draw call."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import moderngl
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cellengine import Assets, CellEngineError, Problem

from ._gl_calls import color_texture

# Each image is packed with copies of half its size, a quarter and so on, and the vertex shader picks one.
# GL's own mipmaps would shrink the whole page, and smear neighbouring images into each other.
LEVELS = 16
# Each copy has its outermost texels repeated around it, which is all that a bilinear filter can reach.
PADDING = 1
# The page grows up to this side. Beyond that, images that the frame does not show are evicted first.
ROOMY_SIDE = 8192
# The number of the image "", which tells the shader that it is drawing a shape.
WHITE = 0

_FIRST_SIDE = 512
_IMAGES_PER_ROW, _NUMBERS_PER_ROW = 64, 1024
_WHITE_PIXEL = np.full((1, 1, 4), 255, np.uint8)


class Shelves:
    """Hands out rectangles on a page that can grow, in rows of rectangles of about the same height."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._bottom = 0
        # By height: each row's first free x, and its y.
        self._rows: dict[int, list[list[int]]] = {}

    def place(self, width: int, height: int, largest: int) -> tuple[int, int] | None:
        """A free rectangle's left and top, or None if a side of the page would have to pass `largest`."""
        step = 1 << max(height.bit_length() - 4, 0)
        height = -(-height // step) * step
        rows = self._rows.setdefault(height, [])
        while True:
            for row in reversed(rows):
                if row[0] + width <= self.width:
                    row[0] += width
                    return row[0] - width, row[1]
            if width <= self.width and self._bottom + height <= self.height:
                rows.append([0, self._bottom])
                self._bottom += height
                continue
            wider = width > self.width or (bool(rows) and self.width < self.height)
            if self.width < largest and (wider or (rows and self.height >= largest)):
                self.width = min(2 * self.width, largest)
            elif self.height < largest and width <= self.width:
                self.height = min(2 * self.height, largest)
            else:
                return None


class TextureAtlas:
    """The images that frames have used so far. Its GL context must be current for every call."""

    def __init__(self, gl: moderngl.Context, assets: Assets) -> None:
        self._gl, self.assets = gl, assets
        self._largest: int = gl.info["GL_MAX_TEXTURE_SIZE"]
        self.page = color_texture(gl, (_FIRST_SIDE, _FIRST_SIDE))
        self.regions = gl.texture((1, 1), 4, dtype="i4")
        self.bytes_uploaded = 0
        """Bytes sent to the GPU since the painter last reset this."""
        self.clear()

    def clear(self) -> None:
        """Forget every image. The numbers given out so far mean nothing after this."""
        self._numbers: dict[str, int] = {}
        self._shelves = Shelves(*self.page.size)
        # For each image and level: left, top, width and height.
        self._table = np.zeros((_IMAGES_PER_ROW, LEVELS, 4), np.int32)
        self.add([""])

    def numbers(self, names: Sequence[str]) -> moderngl.Texture:
        """A new lookup texture from each name's index to its atlas number, so that a run's `texture` column
        uploads unchanged.
        """
        width = min(len(names), _NUMBERS_PER_ROW)
        numbers = np.zeros((-(-len(names) // width), width), np.int32)
        numbers.flat[: len(names)] = [self._numbers[name] for name in names]
        table = self._gl.texture((width, len(numbers)), 1, numbers, dtype="i4")
        table.filter = moderngl.NEAREST, moderngl.NEAREST
        self.bytes_uploaded += numbers.nbytes
        return table

    def add(self, names: Iterable[str], *, at_any_cost: bool = False) -> bool:
        """Load and pack the images that are new. Raises CellEngineError if any cannot be loaded.

        Returns False if the page is full, and raises MemoryError if the GPU is. It must be cleared then.
        """
        new = [name for name in dict.fromkeys(names) if name not in self._numbers]
        if not new:
            return True
        images = self._load(new)
        largest = self._largest if at_any_cost else min(ROOMY_SIDE, self._largest)
        packed = []
        for name in sorted(new, key=lambda name: -len(images[name])):
            regions = []
            for width, height in _level_sizes(*images[name].shape[:2]):
                place = self._shelves.place(width + 2 * PADDING, height + 2 * PADDING, largest)
                if place is None:
                    return False
                regions.append((place[0] + PADDING, place[1] + PADDING, width, height))
            packed.append((name, regions))
        self._grow_page()
        first = len(self._numbers)
        for name, regions in packed:
            for (x, y, _, _), level in zip(regions, _levels(images[name]), strict=True):
                self.page.write(level, (x - PADDING, y - PADDING, level.shape[1], level.shape[0]))
                self.bytes_uploaded += level.nbytes
            self._numbers[name] = len(self._numbers)
        self._list(first, [regions + regions[-1:] * (LEVELS - len(regions)) for _, regions in packed])
        return True

    def _load(self, names: list[str]) -> dict[str, NDArray[np.uint8]]:
        self.assets.load(names)
        images = {name: self.assets.image(name) if name else _WHITE_PIXEL for name in names}
        largest = min(self._largest, 1 << (LEVELS - 1)) - 2 * PADDING
        cause = f"is larger than the {largest} pixels a side that this GPU can hold"
        if large := [name for name, image in images.items() if max(image.shape[:2]) > largest]:
            raise CellEngineError(*(Problem(f'texture "{n}" {cause}', "Shrink or split it.") for n in large))
        return {name: image if image.size else 0 * _WHITE_PIXEL for name, image in images.items()}

    def _grow_page(self) -> None:
        size = self._shelves.width, self._shelves.height
        if size == self.page.size:
            return
        self._gl.error  # noqa: B018 - reading it clears an earlier error.
        page = color_texture(self._gl, size)
        if self._gl.error != "GL_NO_ERROR":
            page.release()
            raise MemoryError
        if self._numbers:
            page.write(self.page.read(), (0, 0, self.page.width, self.page.height))
        self.page.release()
        self.page = page

    def _list(self, first: int, regions: list[list[tuple[int, int, int, int]]]) -> None:
        end = first + len(regions)
        while len(self._table) < end:
            self._table = np.concatenate([self._table, self._table])
        self._table[first:end] = regions
        rows = self._table.reshape(-1, _IMAGES_PER_ROW * LEVELS, 4)
        top, bottom = first // _IMAGES_PER_ROW, -(-end // _IMAGES_PER_ROW)
        if self.regions.size != (rows.shape[1], len(rows)):
            self.regions.release()
            self.regions = self._gl.texture((rows.shape[1], len(rows)), 4, dtype="i4")
            self.regions.filter = moderngl.NEAREST, moderngl.NEAREST
            top = 0
        self.regions.write(rows[top:bottom], (0, top, rows.shape[1], bottom - top))
        self.bytes_uploaded += rows[top:bottom].nbytes


@functools.lru_cache(maxsize=1024)
def _level_sizes(height: int, width: int) -> list[tuple[int, int]]:
    levels = (max(width, height) - 1).bit_length() + 1
    return [(-(-width // 2**level), -(-height // 2**level)) for level in range(levels)]


def _levels(image: NDArray[np.uint8]) -> Iterator[NDArray[np.uint32]]:
    """Yield an image's levels, each half the size of the last, premultiplied and padded, as a uint32 per
    texel.
    """
    level = Image.fromarray(image).convert("RGBa")
    for width, height in _level_sizes(*image.shape[:2]):
        level = level.resize((width, height), Image.Resampling.BOX)
        texels = np.frombuffer(level.tobytes(), np.uint32).reshape(height, width)
        rows, columns = np.arange(-PADDING, height + PADDING), np.arange(-PADDING, width + PADDING)
        yield texels.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
