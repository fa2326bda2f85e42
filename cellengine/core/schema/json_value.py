"""What a `json` field can hold, and the form in which it is stored."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import orjson

from cellengine.core.errors import MisfitError, Problem, show
from cellengine.core.schema.quick_dataclass import dataclass

MAX_DEPTH = 64
_CONTAINERS = (list, tuple, dict)


@dataclass(frozen=True, slots=True)
class FrozenJson:
    """A checked json value as compact text. Many entities can share one, until they first read it."""

    text: bytes

    def __post_init__(self) -> None:
        # What orjson returns keeps a buffer of 4 KB or more, and a copy does not.
        object.__setattr__(self, "text", memoryview(self.text).tobytes())

    def thaw(self) -> Any:
        """A new copy, of plain lists and dicts."""
        return orjson.loads(self.text)


class ChangingJson(ABC):
    """A json value that game code can change in place. A column holds it instead of a FrozenJson."""

    __slots__ = ("__weakref__",)

    @abstractmethod
    def frozen(self) -> FrozenJson:
        """The value as it is now."""

    @abstractmethod
    def check(self, value: Any, room: int) -> Any:
        """Like `plain`, but errors name the field."""

    @abstractmethod
    def receive(self, container: Any, room: int, *, held: bool) -> Any:
        """The object to store for a checked list or dict that is being inserted. `held` says that a variable
        refers to it too.
        """


def freeze(value: Any, room: int = MAX_DEPTH) -> FrozenJson:
    """An immutable copy of a stored or plain value. Raises MisfitError if JSON cannot hold it."""
    if type(value) is FrozenJson:
        return value
    if isinstance(value, FrozenJson):
        return FrozenJson(value.text)
    return value.frozen() if isinstance(value, ChangingJson) else FrozenJson(orjson.dumps(plain(value, room)))


def plain(value: Any, room: int = MAX_DEPTH) -> Any:
    """A checked copy of `value`, at most `room` lists and dicts deep. Tuples and arrays become lists."""
    kind = type(value)
    if value is None or kind is bool or (kind is str and value.isascii()):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, _CONTAINERS):
        if room <= 0:
            raise too_deep()
        if isinstance(value, dict):
            return {plain_key(key): plain(item, room - 1) for key, item in value.items()}
        return [plain(item, room - 1) for item in value]
    if isinstance(value, str) and is_text(value):
        return str.__str__(value)
    if hasattr(kind, "tolist") and not isinstance(listed := value.tolist(), np.generic):
        return plain(listed, room)
    raise _misfit(
        f"a json field cannot hold {show(value)}",
        "Use None, booleans, finite numbers of at most 64 bits, text, lists and dicts.",
    )


def plain_key(key: Any) -> str:
    if type(key) is str and key.isascii():
        return key
    if not isinstance(key, str) or not is_text(key):
        raise _misfit(f"a key in a json field must be text, not {show(key)}", "Convert it with str().")
    return str.__str__(key)


def too_deep() -> MisfitError:
    return _misfit(f"a json value is nested more than {MAX_DEPTH} deep, or contains itself", "Flatten it.")


def is_text(text: str) -> bool:
    """Whether UTF-8 can hold `text`, which it cannot if there is half a surrogate pair."""
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _misfit(cause: str, fix: str) -> MisfitError:
    return MisfitError(Problem(cause, fix))
