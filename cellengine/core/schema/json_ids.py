"""Entities' ids inside json values, at the places that a field's `ids` option names."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.core.schema.field import MAX_ID, NO_ENTITY
from cellengine.core.schema.json_value import FrozenJson
from cellengine.core.schema.quick_dataclass import dataclass

KEYS = "<key>"
"""As a pattern's last step: the keys of this dict are ids."""

Pattern = tuple[str, ...]
"""Steps into a value: a key, an index, or * for all."""


def parse_pattern(text: str) -> Pattern:
    """The steps of an `ids` pattern such as "items.*.owner". Raises ValueError."""
    steps = tuple(map(str.strip, text.split(".")))
    # Refuse JSONPath syntax, which would otherwise silently match nothing.
    if "" in steps or KEYS in steps[:-1] or steps[0] == "$" or "[" in text:
        raise ValueError(
            f'Write steps with dots between them, such as "*", "items.*.owner" or "threat.{KEYS}"'
        )
    return steps


def convert_ids(value: Any, patterns: Sequence[Pattern], convert: Callable[[Any], Any]) -> Any:
    """A copy with `convert(item)` in place of each number or text at a pattern's end, in document order.

    A key that is a number is converted as one. Its entry is dropped if the result is NO_ENTITY or None.
    """
    if not isinstance(value, list | dict):
        return convert(value) if () in patterns and type(value) in (int, str) else value

    def inside(step: str, item: Any) -> Any:
        rests = [pattern[1:] for pattern in patterns if pattern[:1] in ((step,), ("*",))]
        return convert_ids(item, rests, convert) if rests else item

    if isinstance(value, list):
        return [inside(str(index), item) for index, item in enumerate(value)]
    if (KEYS,) not in patterns:
        return {key: inside(key, item) for key, item in value.items()}
    pairs = [
        (convert(int(key) if _is_number(key) else key), inside(key, item)) for key, item in value.items()
    ]
    return {str(key): item for key, item in pairs if key}


def is_id(item: Any) -> bool:
    """Whether an item in an id's place is an id. Text or a negative number may stand for "none"."""
    return type(item) is int and item > 0


def _is_number(key: str) -> bool:
    return key.isascii() and key.isdigit() and len(key) < 20


def renumber_ids(
    values: NDArray[Any], patterns: Sequence[Pattern], renumber: Callable[[Any, Any], NDArray[np.int64]]
) -> NDArray[Any]:
    """Copies of FrozenJson values with their ids replaced. `renumber(rows, ids)` is called once, for all of
    them.
    """
    thawed, ids, counts = [value.thaw() for value in values], list[int](), []

    def note(item: Any) -> Any:
        if is_id(item):
            ids.append(item if item <= MAX_ID else NO_ENTITY)
        return item

    for value in thawed:
        convert_ids(value, patterns, note)
        counts.append(len(ids))
    rows = np.repeat(np.arange(len(thawed)), np.diff(counts, prepend=0).astype(np.int64))
    new = iter(renumber(rows, np.array(ids, np.int64)).tolist())

    def replace(item: Any) -> Any:
        return next(new) if is_id(item) else item

    converted = (FrozenJson(orjson.dumps(convert_ids(value, patterns, replace))) for value in thawed)
    return np.fromiter(converted, object, len(thawed))


@dataclass(frozen=True, slots=True)
class LinkedJson(FrozenJson):
    """A prefab's json value that refers to its nodes.

    Each reference is NO_ENTITY in `text`. In `layout` it is n, for the nth of `links`.
    """

    layout: bytes
    links: tuple[Any, ...] = ()

    def filled(self, patterns: Sequence[Pattern], ids: Sequence[int]) -> FrozenJson:
        """The value with these ids in place of its links."""
        value = convert_ids(orjson.loads(self.layout), patterns, lambda n: ids[n - 1] if is_id(n) else n)
        return FrozenJson(orjson.dumps(value))
