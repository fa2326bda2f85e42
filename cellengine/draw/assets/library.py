"""Finds a game's pictures by name, and keeps the ones it has read."""

import functools
import os
import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.draw.assets.atlas import Atlas
from cellengine.draw.assets.clip import Clip
from cellengine.draw.assets.listing import Listing
from cellengine.draw.assets.material import MATERIALS, Material, read_material
from cellengine.draw.assets.once import Once
from cellengine.draw.assets.parts import ATLASES, IMAGES, READERS, Parts, Pixels, read_parts
from cellengine.draw.text.cache import TextCache
from cellengine.draw.text.style import checked_style

if TYPE_CHECKING:
    from cellengine.draw.text.layout import Typesetter

_OTHER_IMAGES = (".gif", ".bmp", ".svg", ".tga")
_THREADS = 8
_DEFAULT_GLYPH = re.compile(r"#[0-9]+:")
_GLYPH = re.compile(r"#[0-9]+:[0-9a-f.]+\Z")

# The files bound all other pictures, but a font can be made to give any number.
GLYPH_BYTES = 16 << 20
_GLYPH_OVERHEAD = 512
_GLYPH_SIZES = 65_536


class Assets:
    """A game's `assets/` folder. Nothing is read until it is asked for, and nothing is read twice.

    An image's name is its path within the folder, with or without its extension: `orc`, `trees/oak.png`.
    `file#part` names a part of a file, such as an atlas's frame.
    Letter case counts on every platform, so that a game made on one runs on the others.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        # A later change of working directory must not lose the files.
        self.root = Path(os.path.abspath(self.folder))
        self._listing = Listing(self.root, [*IMAGES, *MATERIALS, *READERS])
        self._decoded = Once(self._decode)
        self._files = Once[Path, Parts](lambda path: read_parts(self, path))
        self._images = Once(self._read_image, _glyph_bytes, GLYPH_BYTES)
        self._sizes = Once(self._read_size, lambda name, _: bool(_GLYPH.search(name)), _GLYPH_SIZES)
        self._clips = Once(self._read_clip)
        self._materials = Once(self._read_material)

    def __repr__(self) -> str:
        return f"Assets({str(self.folder)!r})"

    def image(self, name: str) -> Pixels:
        """The picture as read-only [height, width, RGBA], top row first, with straight alpha.

        Raises CellEngineError if it is missing or its file is not sound.
        """
        return self._images[_text(name)]

    def size(self, name: str) -> tuple[int, int]:
        """The picture's width and height. After the first call for a name, this is one look-up."""
        return self._sizes[_text(name)]

    def clip(self, name: str) -> Clip:
        """The frames and times of `atlas#clip`, or of all of `atlas`. It reads no pixels."""
        return self._clips[_text(name)]

    def material(self, name: str) -> Material:
        """The shader in `name.glsl`. It is read here, and compiled when it is first drawn."""
        return self._materials[_text(name)]

    def text_size(self, text: str, *, font: str = "", size: float = 16, wrap: float = 0) -> tuple[int, int]:
        """The width and height in pixels of a `text` cell with these fields."""
        return self.texts.size(_text(text), checked_style(_text(font), size, "left", "top", wrap))

    def load(self, names: Iterable[str]) -> None:
        """Read these pictures side by side. One CellEngineError lists all that failed; the rest are kept."""
        if problems := [problem for found in self.failures(names).values() for problem in found]:
            raise CellEngineError(*dict.fromkeys(problems))

    def failures(self, names: Iterable[str]) -> dict[str, tuple[Problem, ...]]:
        """Like `load`, but returns the problems of each name that failed. Empty names are passed over."""
        listed = names if np.iterable(names) and not isinstance(names, str) else [names]
        new = [name for name in dict.fromkeys(map(_text, listed)) if name and name not in self._images]
        # A glyph that has been measured is not drawn again only to be checked.
        new = [name for name in new if not (name in self._sizes and _GLYPH.search(name))]
        if len(new) < 2:
            results = list(map(self._problems, new))
        else:
            # Pillow lets go of the interpreter's lock while it decodes.
            with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as threads:
                results = list(threads.map(self._problems, new))
        return {name: problems for name, problems in zip(new, results, strict=True) if problems}

    @functools.cached_property
    def typesetter(self) -> "Typesetter":
        from cellengine.draw.text.layout import Typesetter  # It imports Pillow.

        return Typesetter(self)

    @functools.cached_property
    def texts(self) -> TextCache:
        return TextCache(self.typesetter.layout)

    def file_names(self, suffixes: Collection[str]) -> list[str]:
        """The names of all files of these kinds, in order."""
        self._listing.refresh()
        return [path.relative_to(self.root).as_posix() for path in self._listing.paths(suffixes)]

    def find(self, name: str, suffixes: Collection[str], noun: str) -> Path:
        """The one file of these kinds that `name` means. Raises CellEngineError."""
        if not self._listing.matches(name, suffixes):
            self._listing.refresh()
        paths = self._listing.matches(name, suffixes)
        if not paths:
            raise self._listing.missing(name, suffixes, noun)
        if len(paths) > 1:
            files = " and ".join(map(self.label, paths))
            raise error(f"{noun} {show(name)} could be either of {files}", "Rename or remove one.")
        return paths[0]

    def contents(self, path: Path) -> Parts:
        """What the reader of this kind of file made of it."""
        return self._files[path]

    def split(
        self, name: str, suffixes: Collection[str] = READERS, noun: str = "file"
    ) -> tuple[Parts, str] | None:
        """The file and the part that `name` means, or None for an image. Either half may hold a "#"."""
        marks = [index for index, character in enumerate(name) if character == "#"]
        if not marks:
            return None
        if _DEFAULT_GLYPH.match(name):
            from cellengine.draw.text.font import default_fonts

            return default_fonts(), name[1:]
        for stale in (True, False):
            if self._listing.matches(name, IMAGES):
                return None
            for mark in marks:
                if self._listing.matches(name[:mark], suffixes):
                    return self.contents(self.find(name[:mark], suffixes, noun)), name[mark + 1 :]
            if stale:
                self._listing.refresh()
        if not marks[0]:
            raise error(
                f"{show(name)} names no file", 'Write "atlas#frame". A colour goes in the color field.'
            )
        raise self._listing.missing(name[: marks[0]], suffixes, noun)

    def pixels(self, path: Path) -> Pixels:
        """The pixels of an image that another file points to."""
        return self._decoded[Path(os.path.normpath(path))]

    def label(self, path: Path) -> str:
        """A file as problems name it: from the game's folder."""
        return Path(os.path.relpath(path, self.root.parent)).as_posix()

    def _problems(self, name: str) -> tuple[Problem, ...]:
        try:
            self.image(name)
        except CellEngineError as failure:
            return failure.problems
        return ()

    def _decode(self, path: Path) -> Pixels:
        from cellengine.draw.assets.images import (
            read_pixels,
        )  # Pillow is slow to import, and a server needs none.

        return read_pixels(path, self.label(path))

    def _read_image(self, name: str) -> Pixels:
        if (found := self.split(name)) is None:
            return self.pixels(self._loose(name))
        pixels = found[0].image(found[1])
        pixels.flags.writeable = False
        return pixels

    def _read_material(self, name: str) -> Material:
        path = self.find(name, MATERIALS, "material")
        return read_material(path, self.label(path))

    def _read_size(self, name: str) -> tuple[int, int]:
        if (found := self.split(name)) is not None:
            return found[0].size(found[1])
        height, width, _ = self.image(name).shape
        return width, height

    def _read_clip(self, name: str) -> Clip:
        whole = name if "#" in name else f"{name}#"
        atlas, part = self.split(whole, ATLASES, "atlas") or (None, "")
        if not isinstance(atlas, Atlas):
            raise error(f"{show(name)} is not a clip of an atlas", 'Name one as "atlas#clip".')
        clip, file = atlas.clip(part), whole[: len(whole) - len(part) - 1]
        if len(self._listing.matches(file, READERS)) > 1:
            file += ATLASES[0]  # As a texture, the bare name could also be a font or a tileset.
        return replace(clip, frames=tuple(f"{file}#{frame}" for frame in clip.frames))

    def _loose(self, name: str) -> Path:
        if name.lower().endswith(_OTHER_IMAGES):
            self._listing.refresh()
            if not self._listing.matches(name, IMAGES):
                advice = "Textures are PNG, JPEG or WebP files: convert the image."
                raise self._listing.missing(name, IMAGES, "texture", advice)
        if not self._listing.matches(name, IMAGES):
            self._listing.refresh()
        # A PNG is the texture, whatever copies of it lie beside it in other formats.
        formats = {path.suffix.lower() for path in self._listing.matches(name, IMAGES)}
        return self.find(name, IMAGES[:1] if IMAGES[0] in formats else IMAGES, "texture")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise error(f"assets were given {show(value)} where a name or a text belongs", "Give a str.")
    return value


def _glyph_bytes(name: str, pixels: Pixels) -> int:
    return pixels.nbytes + _GLYPH_OVERHEAD if _GLYPH.search(name) else 0
