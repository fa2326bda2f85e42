"""One part of a Tiled file, with its line. JSON files are put into the same form as XML ones."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import field
from pathlib import Path

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.color import Color, parse_color
from cellengine.core.schema.quick_dataclass import dataclass

RESAVE = "Correct it, or open the file in Tiled and save it again."
LARGEST = 2**31
"""No position or size in a file is larger, so sums and products of them stay finite."""

_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*")
_FLAGS = {"1": True, "true": True, "0": False, "false": False}


@dataclass(slots=True, eq=False)
class Element:
    """An XML element. Its getters raise CellEngineError for a value of the wrong kind, or a missing one with
    no default.
    """

    tag: str
    file: Path
    line: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def refusal(self, cause: str, fix: str = RESAVE, attribute: str | None = None) -> CellEngineError:
        where = attribute and f"{self.tag}.{attribute}"
        return error(cause, fix, file=str(self.file), line=self.line, field=where)

    def all(self, tag: str) -> Iterator["Element"]:
        return (child for child in self.children if child.tag == tag)

    def first(self, tag: str) -> "Element | None":
        return next(self.all(tag), None)

    def get(self, name: str, default: str | None = None) -> str:
        if (text := self.attributes.get(name, default)) is None:
            raise self.refusal(f'the {self.tag} has no "{name}"')
        return text

    @property
    def kind(self) -> str:
        """Its class. Tiled 1.9 wrote `class`, and the versions before and after it `type`."""
        return self.get("class", "") or self.get("type", "")

    def number(
        self, name: str, default: float | None = None, low: float = -LARGEST, high: float = LARGEST
    ) -> float:
        if default is not None and name not in self.attributes:
            return default
        return self.parse_number(self.get(name), name, low, high)

    def parse_number(self, text: str, name: str, low: float = -LARGEST, high: float = LARGEST) -> float:
        if len(text) > 400 or not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
            raise self.refusal(f"{show(text)} is not a number", "Write one such as 3 or -0.5.", name)
        if not low <= number <= high:
            raise self.refusal(f"{text.strip()} is out of range", f"Keep it from {low:,} to {high:,}.", name)
        return number

    def whole(self, name: str, default: int | None = None, low: int = -LARGEST, high: int = LARGEST) -> int:
        number = self.number(name, default, low, high)
        if number != int(number):
            raise self.refusal(f"{number} is not a whole number", "Round it.", name)
        return int(number)

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.get(name, str(default))
        if (value := _FLAGS.get(text.strip().lower())) is None:
            raise self.refusal(f"{show(text)} is not true or false", "Write 1 or 0.", name)
        return value

    def choice(self, name: str, supported: Sequence[str], noun: str) -> str:
        """One of `supported`, whose first is the default."""
        text = self.get(name, "").strip() or supported[0]
        if text not in supported:
            fix = f"Use one of these: {', '.join(filter(None, supported))}."
            raise self.refusal(f"the {noun} {show(text)} is not supported", fix, name)
        return text

    def color(self, name: str) -> Color | None:
        text = self.get(name, "").strip()
        if text and (color := tiled_color(text)) is None:
            raise self.refusal(f"{show(text)} is not a colour", "Write #rrggbb or #aarrggbb.", name)
        return color if text else None

    def path(self, name: str) -> Path:
        """The file that an attribute names, which is relative to this element's own."""
        text = self.get(name)
        if "\0" in text or "://" in text or text.startswith((":/", "qrc:")):
            fix = "Copy it to a file beside the map, and use that."
            raise self.refusal(f"{show(text)} is not the path of a file", fix, name)
        return beside(self.file, text)

    def existing(self, name: str) -> Path:
        path = self.path(name)
        if not os.path.isfile(path):
            cause = f"{show(self.get(name))} was not found: looked for {os.path.abspath(path)}"
            raise self.refusal(cause, "Put the file there, or correct the path. Letter case counts.", name)
        return path


def beside(file: Path, written: str) -> Path:
    return Path(os.path.normpath(file.parent / written.replace("\\", "/")))


def tiled_color(text: str) -> Color | None:
    """Parse a colour as Tiled writes it: with alpha first, and perhaps no #. None if it is invalid."""
    digits = text.removeprefix("#")
    rgba = digits[2:] + digits[:2] if digits[7:] else digits
    return None if len(digits) == 4 else parse_color(f"#{rgba}")
