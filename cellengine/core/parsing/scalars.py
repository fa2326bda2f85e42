"""What a written value means, given the type that is wanted. Each function raises CellEngineError."""

import math
import re
from decimal import Decimal
from typing import Any

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe

HEX_COMMENT = re.compile(r"#(?:[0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})\b")

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_WHOLE = re.compile(rf"[-+]?{_DIGITS}")
_BASED = re.compile(r"[-+]?0(?:[xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")
_DECIMAL = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]{{1,9}})?")
_NOT_FINITE = re.compile(r"[-+]?\.?(?:inf|infinity|nan)", re.IGNORECASE | re.ASCII)
_COMMA = re.compile(r"[-+]?[0-9.]*,[0-9][0-9,.]*(?:[eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 400
_BOOLS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)


def read_text(node: Node) -> str:
    """The text as written: `no`, `010` and `1.10` stay what they are."""
    scalar = _scalar(node, "text", 'Give it, or write "" for empty text.')
    if scalar.json and not scalar.quoted:
        raise error(f"{describe(node)} is not text", "Put it in double quotes.", line=node.line)
    return scalar.text


def read_bool(node: Node) -> bool:
    scalar = _unquoted(node, "true or false")
    if (value := _BOOLS.get(scalar.text.lower())) is None:
        raise error(f"{describe(node)} is not true or false", "Write true or false.", line=node.line)
    return value


def read_number(node: Node) -> int | float:
    """An int if it is written as one, and otherwise a float."""
    text = _unquoted(node, "a number").text.strip()
    if (number := _number(text)) is None:
        raise _not_a_number(node, text)
    if isinstance(number, float) and math.isinf(number) and not _NOT_FINITE.fullmatch(text):
        raise error(f"{describe(node)} is too large for any type", "Keep it smaller.", line=node.line)
    return number


def read_exact(node: Node) -> int | float:
    """Like `read_number`, but `1e18` and `5.0` are ints too, with no digit lost on the way."""
    number = read_number(node)
    if isinstance(node, Scalar) and isinstance(number, float) and number.is_integer():
        exact = Decimal(node.text)
        if exact != exact.to_integral_value():
            raise error(f"{describe(node)} is not a whole number", "Round it.", line=node.line)
        return int(exact)
    return number


def read_whole(node: Node) -> int:
    if isinstance(number := read_exact(node), float):
        raise error(f"{describe(node)} is not a whole number", "Round it.", line=node.line)
    return number


def read_untyped(node: Node) -> Any:
    """Plain data, where no type decides. Only true, false, null and numbers are anything but text."""
    if isinstance(node, Items):
        return list(map(read_untyped, node.items))
    if isinstance(node, MappingNode):
        refuse_bare_keys(node)
        return dict(zip(node.entries, map(read_untyped, node.entries.values()), strict=True))
    if node.null:
        refuse_comment(node)
        return None
    if node.quoted:
        return node.text
    if node.text.lower() in ("true", "false"):
        return read_bool(node)
    if len(node.text) <= _LONGEST_NUMBER and _COMMA.fullmatch(node.text):
        raise comma_error(node.text, node.line, " If it is text, put it in quotes.")
    # Words such as "nan" and "infinity" are numbers only where a number is wanted.
    is_number = node.json or (not node.text.lstrip("+-").isalpha() and _number(node.text) is not None)
    return read_number(node) if is_number else node.text


def refuse_bare_keys(table: MappingNode) -> None:
    """In a mapping that takes any key, raise for one that comes from a missing space or missing quotes."""
    bare = [key for key, node in table.entries.items() if isinstance(node, Scalar) and node.bare]
    for key in bare:
        cause, line = f"YAML reads {show(key)} as a key with no value", table.lines[key]
        if ":" in key:
            raise error(cause, f'Put a space after "{key.partition(":")[0][:60]}:".', line=line)
        if len(bare) < len(table.entries):
            raise error(cause, "Give it one. Inside braces, text with a comma needs quotes.", line=line)


def refuse_comment(node: Node) -> None:
    """Where null is allowed, raise if the value is null only because YAML took a colour for a comment."""
    if color := lost_color(node):
        raise comment_error(color, node.line)


def lost_color(node: object) -> str:
    """The colour that YAML took for a comment in the place of this value, if any."""
    return node.comment if isinstance(node, Scalar) and HEX_COMMENT.fullmatch(node.comment) else ""


def comment_error(comment: str, line: int) -> CellEngineError:
    return error(
        f"YAML reads the unquoted {comment} as a comment, so there is no value",
        f'Put it in quotes: "{comment}".',
        line=line,
    )


def comma_error(text: str, line: int, otherwise: str = "") -> CellEngineError:
    fix = "Use a point for decimals, and no separator for thousands."
    if text.count(",") == 1 and "." not in text and len(text.partition(",")[2]) != 3:
        fix = f"Write it with a point: {text[:60].replace(',', '.')}."
    return error(f'"{text[:60]}" is not a number: it has a decimal comma', fix + otherwise, line=line)


def _number(text: str) -> int | float | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    if _WHOLE.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _BASED.fullmatch(text):
        return int(text, 0)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else None


def _not_a_number(node: Node, text: str) -> CellEngineError:
    if len(text) <= _LONGEST_NUMBER and _COMMA.fullmatch(text):
        return comma_error(text, node.line)
    fix = "Write one such as 3, -0.5 or 1e6, with no unit or arithmetic."
    if text.startswith(("\N{MINUS SIGN}", "\N{EN DASH}")):
        fix = 'It starts with a typographic dash: type a plain "-".'
    return error(f"{describe(node)} is not a number", fix, line=node.line)


def _scalar(node: Node, wanted: str, fix_if_empty: str) -> Scalar:
    if not isinstance(node, Scalar):
        raise error(f"expected {wanted}, but found {describe(node)}", "Give one value.", line=node.line)
    if node.empty:
        if node.comment:
            raise comment_error(node.comment, node.line)
        raise error("the value is missing", fix_if_empty, line=node.line)
    return node


def _unquoted(node: Node, wanted: str) -> Scalar:
    scalar = _scalar(node, wanted, f"Give {wanted}, or remove the key.")
    if scalar.json and scalar.quoted:
        raise error(
            f"{describe(node)} is text, not {wanted}", f"Give {wanted}, without quotes.", line=node.line
        )
    return scalar
