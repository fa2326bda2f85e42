"""Parses a translation, which is written in ICU's MessageFormat."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cellengine.core.errors import CellEngineError, error, show, suggest

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
COUNTING = ("plural", "selectordinal")
_KINDS = ("number", "select", *COUNTING)
_STYLES = ("integer", "percent")
_DEEPEST = 8
_PIECE = re.compile(r"'([{}#]+)'|'(')|([{}#])|((?:\[color=#|[^{}#'])+|')")
"""Quoted braces, a doubled apostrophe, a special character, or text. The `#` of a colour is text."""
_HEAD = re.compile(r"\s*([^\W\d]\w*)\s*(?:,\s*(\w+)\s*)?([,}])")
_STYLE = re.compile(r"\s*([^{}]*?)\s*\}")
_OFFSET = re.compile(r"\s*offset\s*:\s*([0-9]{1,9})")
_CASE = re.compile(r"\s*(?:(\})|(=-?[0-9]{1,18}(?:\.[0-9]{1,9})?|[\w-]+)\s*\{)")


class Placeholder(NamedTuple):
    """`{name}`, `{name, number, style}` or `{name, kind, case {...} ...}`. A `#` has the name "#"."""

    name: str
    kind: str = ""
    style: str = ""
    cases: dict[str, "Parts"] = {}
    offset: int = 0


Parts = tuple[str | Placeholder, ...]


def parse(text: str) -> Parts:
    """Raises CellEngineError.

    ICU takes any apostrophe before a brace for a quote, which swallows the rest of `l'{item}`. Here only
    `'{'`, `'}'`, `'#'` and `''` are special.
    """
    if "{" not in text and "}" not in text and "'" not in text:
        return (text,)
    return _parts(text, 0, 0, False)[0]


def placeholders(parts: Parts) -> Iterator[Placeholder]:
    """All that name an argument, at any depth."""
    for part in parts:
        if isinstance(part, Placeholder) and part.name != "#":
            yield part
            for case in part.cases.values():
                yield from placeholders(case)


def wording_of(parts: Parts) -> str:
    """All the text that it could show, but for the arguments."""
    pieces = (
        part if isinstance(part, str) else " ".join(map(wording_of, part.cases.values())) for part in parts
    )
    return " ".join(pieces)


def _parts(text: str, at: int, depth: int, counting: bool) -> tuple[Parts, int]:
    """Up to the end of the text, or at a `depth` past the closing brace."""
    parts: list[str | Placeholder] = []
    while piece := _PIECE.match(text, at):
        at = piece.end()
        if piece[3] == "{":
            placeholder, at = _placeholder(text, at, depth + 1, counting)
            parts.append(placeholder)
        elif piece[3] == "}":
            if not depth:
                raise _mistake('a "}" closes nothing', text, at - 1, "For the character itself, write '}'.")
            return tuple(parts), at
        elif piece[3] and counting:
            parts.append(Placeholder("#"))
        elif parts and isinstance(last := parts[-1], str):
            parts[-1] = last + piece[piece.lastindex or 0]
        else:
            parts.append(piece[piece.lastindex or 0])
    if depth:
        raise error('a "{" is not closed', 'Add the "}".')
    return tuple(parts), at


def _placeholder(text: str, at: int, depth: int, counting: bool) -> tuple[Placeholder, int]:
    if depth > _DEEPEST:
        raise error(f"choices are nested more than {_DEEPEST} deep, which is the limit", "Split the message.")
    if not (head := _HEAD.match(text, at)) or (head[3] == "," and not head[2]):
        fix = "Write an argument as {name}, and the character itself as '{'."
        raise _mistake('"{" does not start an argument', text, at - 1, fix)
    name, kind, at = head[1], head[2] or "", head.end()
    if kind and kind not in _KINDS:
        raise error(f"{show(kind)} is not a kind of argument", suggest(kind, _KINDS, "kinds"))
    if kind in ("", "number") and head[3] == "}":
        return Placeholder(name, kind), at
    if kind == "number":
        if not (style := _STYLE.match(text, at)) or style[1] not in _STYLES:
            raise _mistake(
                "the style of a number is unknown", text, at, "The styles are integer and percent."
            )
        return Placeholder(name, kind, style[1]), style.end()
    offset = _OFFSET.match(text, at) if kind in COUNTING else None
    at, cases = offset.end() if offset else at, dict[str, Parts]()
    while head[3] == ",":
        if not (case := _CASE.match(text, at)):
            raise _mistake(
                f"the cases of {show(name)} are not closed, or one has no braces",
                text,
                at,
                _example(name, kind),
            )
        if case[1]:
            at = case.end()
            break
        if case[2] in cases:
            raise error(f"{show(name)} has the case {show(case[2])} twice", "Remove one.")
        if kind in COUNTING and case[2] not in CATEGORIES and not case[2].startswith("="):
            fix = f"Write ={case[2]}." if case[2].isdigit() else suggest(case[2], CATEGORIES, "forms")
            raise error(f"{show(case[2])} is not a plural form", fix)
        cases[case[2]], at = _parts(text, case.end(), depth, counting or kind in COUNTING)
    if "other" not in cases:
        raise error(f'{show(name)} has no case "other"', _example(name, kind))
    return Placeholder(name, kind, "", cases, int(offset[1]) if offset else 0), at


def _example(name: str, kind: str) -> str:
    cases = "one {# coin} other {# coins}" if kind in COUNTING else "female {her} other {their}"
    return f"Write {{{name}, {kind}, {cases}}}."


def _mistake(cause: str, text: str, at: int, fix: str) -> CellEngineError:
    rest = text[at : at + 24].strip()
    return error(f"{cause}, at {show(rest) if rest else 'the end'}", fix)
