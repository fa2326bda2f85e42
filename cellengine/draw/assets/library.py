"""Finds a game's assets by name, and caches what it has read."""

import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.parsing.text import read_file_text
from cellengine.draw.assets.atlas import Atlas
from cellengine.draw.assets.clip import Clip
from cellengine.draw.assets.images import read_pixels
from cellengine.draw.assets.index import FileIndex
from cellengine.draw.assets.material import Material, parse_material
from cellengine.draw.formats import ATLASES, FONTS, IMAGES, MATERIALS, Parts, Pixels
from cellengine.draw.once import OnceCache
from cellengine.draw.shown import Translator, shown
from cellengine.draw.text.cache import TextCache
from cellengine.draw.text.style import checked_style

if TYPE_CHECKING:
    from cellengine.draw.text.layout import Typesetter

Readers = Mapping[str, Callable[[Any, Path], Any]]
"""For each suffix, a function from the assets and a file to that file's contents."""

_OTHER_IMAGES = (".gif", ".bmp", ".svg", ".tga")
_THREADS = 8
_DEFAULT_GLYPH = re.compile(r"#[0-9]+:")
_GLYPH = re.compile(r"#[0-9]+:[0-9a-f.]+\Z")

# Only glyphs are evicted: a font can give any number of pictures, where other files give a fixed number.
GLYPH_BYTES = 16 << 20
_GLYPH_OVERHEAD = 512
_GLYPH_SIZES = 65_536


def _read_font(assets: "BaseAssets", path: Path) -> Parts:
    from cellengine.draw.text.font import read_font  # It imports HarfBuzz.

    return read_font(path, assets.label(path))


READERS: Readers = {
    **dict.fromkeys(IMAGES, lambda assets, path: read_pixels(path, assets.label(path))),
    **dict.fromkeys(
        ATLASES, lambda assets, path: Atlas(path, assets.label, assets.contents, assets.root_of(path))
    ),
    **dict.fromkeys(FONTS, _read_font),
    **dict.fromkeys(MATERIALS, lambda assets, path: parse_material(read_file_text(path), assets.label(path))),
}
"""The kinds of file that drawing itself reads."""


class BaseAssets:
    """The files of an assets folder, and of those that plugins add. See `cellengine.Assets`."""

    default_readers: ClassVar[Readers] = READERS
    """Internal: the kinds of file that are read without being passed as `readers`."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        plugin_folders: Iterable[Path] = (),
        override_folders: Iterable[Path] = (),
        readers: Readers | None = None,
    ) -> None:
        self.folder = Path(folder)
        """The game's own assets folder, as it was given."""
        overrides = [Path(os.path.abspath(each)) for each in override_folders]
        roots = (folder, *plugin_folders, *overrides)
        self.roots = tuple(dict.fromkeys(Path(os.path.abspath(each)) for each in roots))
        """Internal: the game's folder and then the plugins', absolute so that a `chdir` loses nothing."""
        readers = {**self.default_readers, **(readers or {})}
        self.readers = {suffix.lower(): read for suffix, read in readers.items()}
        """Internal: the reader of each suffix."""
        self.index = FileIndex(self.roots, self.readers, overrides)
        """Internal: the files in `roots`."""
        self.translator: Translator | None = None
        """Internal: what turns messages into text, if the game has translations."""
        self._with_parts = [suffix for suffix in self.readers if suffix not in (*IMAGES, *MATERIALS)]
        self._from_plugins = tuple(suffix for suffix in self.readers if suffix not in READERS) or (*READERS,)
        self._files = OnceCache(self._read_file)
        self._images = OnceCache(self._read_image, _glyph_bytes, GLYPH_BYTES)
        self._sizes = OnceCache(self._read_size, lambda name, _: bool(_GLYPH.search(name)), _GLYPH_SIZES)
        self._clips = OnceCache(self._read_clip)
        self._named = OnceCache[tuple[str, tuple[str, ...], str], Any](
            lambda key: self.contents(self.find(*key))
        )

    def __repr__(self) -> str:
        return f"Assets({str(self.folder)!r})"

    def image(self, name: str) -> Pixels:
        """A picture as read-only [height, width, RGBA], top row first, with straight alpha.

        The first call for a file decodes it. Raises CellEngineError if it is missing or damaged.
        """
        return self._images[_text(name)]

    def size(self, name: str) -> tuple[int, int]:
        """A picture's width and height. Raises like `image`. An atlas's frame is not decoded for it."""
        return self._sizes[_text(name)]

    def clip(self, name: str) -> Clip:
        """The frames and durations of `atlas#clip`, or of all of `atlas`. It reads no pixels.

        Raises CellEngineError if the atlas is missing or damaged, or has no such clip.
        """
        return self._clips[_text(name)]

    def material(self, name: str) -> Material:
        """The shader in `name.glsl`, which is compiled only when it is first drawn.

        Raises CellEngineError if the file is missing, or one of its declarations is wrong.
        """
        material: Material = self._named[_text(name), MATERIALS, "material"]
        return material

    def read(self, name: str, *suffixes: str) -> Any:
        """What a plugin's asset reader made of a file, such as a sound or a table.

        `name` may leave out the suffix. If that could mean several files, give the `suffixes` that you want:
        `assets.read("jump", ".wav", ".ogg")`. The file is read once and the result is shared by all of the
        game's worlds, so do not change it. Raises CellEngineError, which names the file if it is damaged.
        """
        kinds = tuple(_text(suffix).lower() for suffix in suffixes)
        if unknown := [suffix for suffix in kinds if suffix not in self.readers]:
            raise error(f"no plugin reads {show(unknown[0])} files", "List one that does in game.yaml.")
        return self._named[_text(name), kinds or self._from_plugins, "file"]

    @property
    def language(self) -> str:
        """The code of the language that `shown` gives, or "" if the game has no translations."""
        return self.translator.language if self.translator else ""

    def shown(self, text: str, markup: bool = False) -> str:
        """`text` as the player reads it: with each message from `tr` in their language.

        With `markup`, the messages' arguments are escaped. `add_text` and `text_size` do this themselves.
        """
        return shown(_text(text), self.translator, markup)

    def text_size(
        self, text: str, *, font: str = "", size: float = 16, wrap: float = 0, markup: bool = False
    ) -> tuple[int, int]:
        """The width and height in pixels of a `text` cell with these fields.

        Raises CellEngineError if the font is missing or damaged, or a number is out of range.
        """
        return self.texts.size(
            self.shown(text, markup), checked_style(_text(font), size, "left", "top", wrap, markup)
        )

    def load(self, names: Iterable[str]) -> None:
        """Decode these pictures in parallel. One CellEngineError lists all that failed; the rest are kept."""
        if problems := [problem for found in self.failures(names).values() for problem in found]:
            raise CellEngineError(*dict.fromkeys(problems))

    def failures(self, names: Iterable[str]) -> dict[str, tuple[Problem, ...]]:
        """Internal: like `load`, but returns the problems of each name that failed. It skips empty names."""
        listed = names if np.iterable(names) and not isinstance(names, str) else [names]
        new = [name for name in dict.fromkeys(map(_text, listed)) if name and name not in self._images]
        # A glyph that has been measured is not drawn again only to be checked.
        new = [name for name in new if not (name in self._sizes and _GLYPH.search(name))]
        if len(new) < 2:
            results = list(map(self._problems, new))
        else:
            # Pillow releases the GIL while it decodes.
            with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as threads:
                results = list(threads.map(self._problems, new))
        return {name: problems for name, problems in zip(new, results, strict=True) if problems}

    @functools.cached_property
    def typesetter(self) -> "Typesetter":
        """Internal: lays out text in the game's fonts."""
        from cellengine.draw.text.layout import Typesetter  # It imports HarfBuzz.

        return Typesetter(self.font, lambda: self.file_names(FONTS), self.size)

    @functools.cached_property
    def texts(self) -> TextCache:
        """Internal: the texts that have been laid out."""
        return TextCache(self.typesetter.layout)

    def font(self, name: str) -> tuple[str, Any]:
        """Internal: a font's full name, which the names of its glyphs start with, and the `Font`."""
        path = self.find(name, FONTS, "font")
        return self._name_of(path), self.contents(path)

    def file_names(self, suffixes: Collection[str]) -> list[str]:
        """Internal: the names of all files of these kinds, in order."""
        self.index.refresh()
        return list(dict.fromkeys(map(self._name_of, self.index.paths(suffixes))))

    def find(self, name: str, suffixes: Collection[str], noun: str) -> Path:
        """Internal: the one file of these kinds that `name` means. Raises CellEngineError."""
        if not (paths := self.index.search(name, suffixes)):
            raise self.index.missing(name, suffixes, noun)
        if len(paths) > 1:
            files = " and ".join(map(self.label, paths))
            raise error(f"{noun} {show(name)} could be either of {files}", "Rename or remove one.")
        return paths[0]

    def contents(self, path: Path) -> Any:
        """Internal: what the reader of this kind of file made of it."""
        return self._files[path]

    def split(
        self, name: str, suffixes: Collection[str] = (), noun: str = "file"
    ) -> tuple[Parts, str] | None:
        """Internal: the file and the part that `name` means, or None for an image. Either may hold a "#"."""
        if not (marks := [index for index, character in enumerate(name) if character == "#"]):
            return None
        if _DEFAULT_GLYPH.match(name):
            from cellengine.draw.text.font import default_fonts

            return default_fonts(), name[1:]
        suffixes = suffixes or self._with_parts
        for stale in (True, False):
            if self.index.matches(name, IMAGES):
                return None
            for mark in marks:
                if kinds := self._picture_kinds(name[:mark], suffixes):
                    path = self.find(name[:mark], kinds, noun)
                    if not isinstance(parts := self.contents(path), Parts):
                        raise error(f"{self.label(path)} holds no pictures", "Name an image or an atlas.")
                    return parts, name[mark + 1 :]
            if stale:
                self.index.refresh()
        if not marks[0]:
            fix = 'Write "atlas#frame". A colour goes in the color field.'
            raise error(f"{show(name)} names no file", fix)
        raise self.index.missing(name[: marks[0]], suffixes, noun)

    def root_of(self, path: Path) -> Path:
        """Internal: the assets folder that holds a file."""
        return next((root for root in self.roots if path.is_relative_to(root)), self.roots[0])

    def label(self, path: Path) -> str:
        """Internal: a file as problems name it, which is from the game's folder unless it is a plugin's."""
        own = self.root_of(path) is self.roots[0]
        return Path(os.path.relpath(path, self.roots[0].parent) if own else path).as_posix()

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self.root_of(path)).as_posix()

    def _picture_kinds(self, name: str, suffixes: Collection[str]) -> list[str]:
        """The suffixes of the files that `name` means. An atlas wins over, say, a sound of the same name."""
        paths = [path for suffix in suffixes for path in self.index.matches(name, [suffix])]
        pictures = [path for path in paths if len(paths) > 1 and self._may_hold_pictures(path)]
        return [path.suffix.lower() for path in pictures or paths]

    def _may_hold_pictures(self, path: Path) -> bool:
        try:
            return path.suffix.lower() in READERS or isinstance(self.contents(path), Parts)
        except CellEngineError:
            return False  # It is reported where it is asked for by its own name.

    def _problems(self, name: str) -> tuple[Problem, ...]:
        try:
            self.image(name)
        except CellEngineError as failure:
            return failure.problems
        return ()

    def _read_file(self, path: Path) -> Any:
        try:
            return self.readers[path.suffix.lower()](self, path)
        except CellEngineError as failure:
            raise failure.located(file=self.label(path)) from None
        except Exception as failure:
            # A plugin's library may raise anything for a damaged file. From our own readers that is a bug.
            if path.suffix.lower() in self.default_readers and not isinstance(failure, OSError):
                raise
            cause = f"the file cannot be read ({type(failure).__name__}: {failure})"
            raise error(cause, "Export it again.", file=self.label(path)) from failure

    def _read_image(self, name: str) -> Pixels:
        found = self.split(name)
        pixels: Pixels = found[0].image(found[1]) if found else self.contents(self._image_file(name))
        pixels.flags.writeable = False
        return pixels

    def _read_size(self, name: str) -> tuple[int, int]:
        if found := self.split(name):
            return found[0].size(found[1])
        height, width, _ = self.image(name).shape
        return width, height

    def _read_clip(self, name: str) -> Clip:
        whole = name if "#" in name else f"{name}#"
        atlas, part = self.split(whole, ATLASES, "atlas") or (None, "")
        if not isinstance(atlas, Atlas):
            raise error(f"{show(name)} is not a clip of an atlas", 'Name one as "atlas#clip".')
        clip, file = atlas.clip(part), whole[: len(whole) - len(part) - 1]
        if set(self._picture_kinds(file, self._with_parts)) != set(ATLASES):
            file += ATLASES[0]  # As a texture, the bare name could also be a font or a map.
        return replace(clip, frames=tuple(f"{file}#{frame}" for frame in clip.frames))

    def _image_file(self, name: str) -> Path:
        formats = {path.suffix.lower() for path in self.index.search(name, IMAGES)}
        if not formats and name.lower().endswith(_OTHER_IMAGES):
            advice = "Textures are PNG, JPEG or WebP files: convert the image."
            raise self.index.missing(name, IMAGES, "texture", advice)
        # A PNG wins over copies of it in other formats.
        return self.find(name, [".png"] if ".png" in formats else IMAGES, "texture")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise error(f"assets were given {show(value)} where a name or a text belongs", "Give a str.")
    return value


def _glyph_bytes(name: str, pixels: Pixels) -> int:
    return pixels.nbytes + _GLYPH_OVERHEAD if _GLYPH.search(name) else 0
