"""A message: a translation's key and arguments, packed into a `str` so that any text field can hold it.

It is a JSON list between two of Unicode's noncharacters, which are set aside for a program's own use and are
in no text that people write. Those of a message inside another are escaped, so messages never overlap.
"""

import json
import numbers
import re
from collections.abc import Iterable
from typing import Any

from cellengine.core.errors import error, show

START, END = "\ufdd0", "\ufdd1"
MESSAGE = f"{START}([^{START}{END}]*){END}"
"""A regular expression, whose group is what `unpacked` takes."""

Arguments = dict[str, str | bool | int | float]


def tr(key: str, /, **arguments: Any) -> str:
    """A message, which is shown as the row `key` of the table `translations`, in the player's language.

    It is a `str` that is the same in every language. Keep it in any text field, join it with other text, or
    pass it as an argument of another. Arguments are text, numbers and bools. Others raise CellEngineError.
    """
    return packed(key, arguments, arguments.values())


def packed(key: str, names: Iterable[str], values: Iterable[Any]) -> str:
    """What `tr` returns."""
    if not isinstance(key, str):
        raise error(f"{show(key)} is not the key of a translation", "Give a str.")
    arguments = {name: _plain(name, value) for name, value in sorted(zip(names, values, strict=True))}
    text = json.dumps([key, arguments] if arguments else [key], ensure_ascii=False, separators=(",", ":"))
    return START + escaped(text) + END


def escaped(json_text: str) -> str:
    """The same JSON, written without the two characters that mark a message."""
    return json_text.replace(START, r"\ufdd0").replace(END, r"\ufdd1")


def _plain(name: str, value: Any) -> Any:
    if hasattr(value, "dtype") and not value.ndim:
        value = value.item()
    if isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise error(f"the argument {name} of a message is {show(value)}", "Give text, a number or a bool.")


def unpacked(inside: str) -> tuple[str, Arguments] | None:
    """The key and the arguments, or None if it is damaged, as by a cut in the middle."""
    try:
        parts = json.loads(inside)
    except (ValueError, RecursionError):
        return None
    match parts:
        case [str(key)]:
            return key, {}
        case [str(key), dict(given)] if all(isinstance(each, str | int | float) for each in given.values()):
            return key, given
    return None


def without_messages(value: Any) -> Any:
    """A text or a JSON value from a player, in which nothing starts a message."""
    if isinstance(value, list):
        return list(map(without_messages, value))
    if isinstance(value, dict):
        return {without_messages(key): without_messages(each) for key, each in value.items()}
    return re.sub(f"[{START}{END}]", "\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value


def messages_in(text: str) -> list[tuple[str, Arguments]]:
    """Each message of a text, and those in their arguments."""
    found = [each for inside in re.findall(MESSAGE, text) if (each := unpacked(inside))]
    inner = (value for _, given in found for value in given.values() if isinstance(value, str))
    return found + [each for value in inner for each in messages_in(value)]
