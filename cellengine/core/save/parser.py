"""Parses the JSON of a save strictly, and its long lists of numbers quickly.

The standard parser does the structure, because it shows repeated keys and keeps integers of any size. Lists
of numbers laid out as the writer does are cut out first, and go through orjson a piece at a time.
"""

import array
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.text import decode
from cellengine.core.save.state import Array
from cellengine.core.schema.quick_dataclass import dataclass

REPAIR = "Correct the file, or load an earlier save."

_START = b'{"format":"'
# No string holds a line break, so this never matches inside one.
_LIST = re.compile(rb'\n"\w{1,255}":\[(?=[-0-9])')
_MINUS_ZERO = re.compile(rb"-0(?![.0-9eE])")
_MINUS_ZERO_TEXT = re.compile(_MINUS_ZERO.pattern.decode())
_PIECE = 1 << 16


@dataclass(frozen=True, repr=False)
class Numbers:
    """The text between the brackets of a flat list that has no string, true or false in it."""

    text: bytes
    start: int
    stop: int

    def read(self, dtype: np.dtype[Any]) -> Array:
        """Parse the list as int64, uint64 or float64. If any item is not of that type, raises a bare
        CellEngineError, and the caller falls back to the slow parser for the details.
        """
        numbers = array.array({"i": "q", "u": "Q", "f": "d"}[dtype.kind])
        start = self.start
        try:
            while start <= self.stop:
                stop = self.text.find(b",", start + _PIECE, self.stop)
                stop = self.stop if stop < 0 else stop
                piece = orjson.loads(b"[%b]" % self.text[start:stop])
                if not piece:
                    raise ValueError
                # Unlike numpy, `array` refuses floats in an integer array, and refuses None.
                numbers.fromlist(piece)
                start = stop + 1
        except (ValueError, TypeError, OverflowError):
            raise error("the list needs a closer look") from None
        values = np.frombuffer(numbers, dtype)
        if dtype.kind == "f" and not values.all() and self._has_minus_zero():
            raise error("orjson drops the sign of -0")
        return values

    def _has_minus_zero(self) -> bool:
        first = self.text.find(b"-", self.start, self.stop)
        return first >= 0 and _MINUS_ZERO.search(self.text, first, self.stop) is not None


def parse_quickly(text: bytes) -> Any:
    """Like `parse`, with `Numbers` for some lists. After any error, only `parse` can say what is wrong."""
    if not text.startswith(_START):
        raise error("the text is not laid out as it was written")
    kept, cuts, done, at = [], [], 0, 0
    while (match := _LIST.search(text, at)) and (at := text.find(b"]", match.end())) >= 0:
        if all(text.find(mark, match.end(), at) < 0 for mark in b'"[tf'):
            kept.append(text[done : match.end() - 1])
            cuts.append(Numbers(text, match.end(), at))
            done = at + 1
    # Each list that was cut out is replaced by NaN, and `parse_constant` puts them back in order. A real NaN
    # in the file exhausts the iterator, and raises.
    waiting = iter(cuts)
    return _parse(b"NaN".join([*kept, text[done:]]), lambda word: next(waiting, None) or _constant(word))


def parse(text: bytes) -> Any:
    """Plain data from JSON in UTF-8, UTF-16 or UTF-32. Raises CellEngineError."""
    return _parse(text, _constant)


def _parse(data: bytes, constant: Any) -> Any:
    try:
        text = decode(data)
    except CellEngineError as failure:
        fix = "If it was edited, save it as UTF-8. Otherwise load an earlier save."
        raise CellEngineError(replace(failure.problems[0], fix=fix)) from None
    try:
        signed = _MINUS_ZERO_TEXT.search(text)
        return json.loads(
            text, object_pairs_hook=_object, parse_constant=constant, parse_int=_integer if signed else None
        )
    except json.JSONDecodeError as failure:
        raise _syntax_error(failure) from None
    except RecursionError:
        raise error("the file's lists and objects are nested too deep for a save", REPAIR) from None
    except ValueError:
        raise error("the file has a number with thousands of digits", REPAIR) from None


def _syntax_error(failure: json.JSONDecodeError) -> CellEngineError:
    if not failure.doc or failure.doc.isspace():
        return error("the file is empty", "Load an earlier save.")
    if failure.pos >= len(failure.doc.rstrip()) or failure.msg.startswith("Unterminated"):
        return error("the file is cut short", "Load an earlier save.", line=failure.lineno)
    cause = f"the file is not valid JSON: {failure.msg.removesuffix(' at')} at column {failure.colno}"
    return error(cause, REPAIR, line=failure.lineno)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        repeated = next(key for key, _ in pairs if members.pop(key, pairs) is pairs)
        raise error(f"the key {show(repeated)} appears twice in one object", "Remove one of the two.")
    return members


def _integer(digits: str) -> float:
    """An integer's value, but -0.0 for -0, which is how some tools write that float."""
    return -0.0 if digits == "-0" else int(digits)


def _constant(word: str) -> Any:
    raise error(f"{word} without quotes is not JSON", f'In a float field, write "{word}".')
