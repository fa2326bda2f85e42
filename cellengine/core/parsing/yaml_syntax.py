"""Turns PyYAML's syntax errors, which say what the parser expected, into what the author did."""

import re
from typing import Any

import yaml

from cellengine.core.errors import CellEngineError, error
from cellengine.core.parsing.scalars import HEX_COMMENT, comment_error

_TAB_INDENT = re.compile(r"[ -]*+\t")
_COLOR = re.compile(rf"[:,\[][ \t]*+({HEX_COMMENT.pattern})")
_LOST_ITEM = re.compile(rf"({HEX_COMMENT.pattern})[ \t]*+(?:[,\]]|# |$)")
_SPECIAL_SPACE = re.compile(r"(?:- *+)?(?:[a-z_][a-z_0-9]*+:)?([\xa0\u2000-\u200b\u202f\u3000])")
_FIXES = {
    "mapping values are not allowed": 'Check the indentation, and put text that contains ": " in quotes.',
    "cannot start any token": "Put text that starts with @, % or ` in quotes.",
    "expected ':'": "A key needs a colon and a space after it.",
    "escape": "In double quotes, write a backslash as \\\\; or use single quotes.",
    "quoted scalar": "Close the quote.",
    "flow mapping": "Check the commas, and that each { has its }.",
    "flow sequence": "Check the commas, and that each [ has its ].",
    "flow node": "Check the commas, and that each bracket is closed.",
    "alias": "Put text that starts with * in quotes.",
    "anchor": "Put text that starts with & in quotes.",
}


def refuse_special_space(text: str, line: int) -> None:
    """Raise if `text` has a space that YAML takes for a letter, as indentation or after a key or a dash."""
    if found := _SPECIAL_SPACE.match(text):
        raise error(
            f"the line has a special space (U+{ord(found[1]):04X}) where YAML needs an ordinary one",
            "Type it again. Text copied from a web page often has these.",
            line=line,
        )


def refuse_lost_color(lines: list[str], start: Any, stop: Any, *, first: bool) -> None:
    """Raise if, between these two marks of a list in brackets, a colour stands where an item is due."""
    due = first
    for index in range(start.line, min(stop.line, len(lines))):
        gap, mark, comment = lines[index][start.column if index == start.line else 0 :].partition("#")
        due = due or "," in gap
        if due and (color := _LOST_ITEM.match(mark + comment)):
            raise comment_error(color[1], index + 1)


def explain(failure: yaml.YAMLError, text: str, lines: list[str], bracket: int | None) -> CellEngineError:
    """A plain error for a PyYAML failure. `bracket` is the line of the bracket that was open at the time, if
    any.
    """
    if not isinstance(failure, yaml.MarkedYAMLError) or failure.problem_mark is None:
        # The C parser counts this position in bytes and the Python one in characters, so search again.
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        return error(
            f"YAML does not allow the control character {ascii(found[0]) if found else 'in this file'}",
            "Remove it, and save the file as UTF-8.",
            line=text.count("\n", 0, found.start()) + 1 if found else None,
        )
    last = min(failure.problem_mark.line, len(lines) - 1)
    first = min(last, failure.context_mark.line) if failure.context_mark else last
    context = failure.context or ""
    if bracket is not None:
        first = bracket - 1 if "flow node" in context else first
        for index in range(bracket - 1, last + 1):
            if color := _COLOR.search(lines[index].partition("# ")[0]):
                return comment_error(color[1], index + 1)
    elif _TAB_INDENT.match(lines[last]):
        return error("the line is indented with a tab, which YAML forbids", "Use spaces.", line=last + 1)
    for index in range(max(0, first - 1), last + 1):
        refuse_special_space(lines[index].lstrip(" "), index + 1)
    what = f"{failure.problem} {context}".strip()
    fix = next((fix for sign, fix in _FIXES.items() if sign in what), "Check the indentation and the quotes.")
    # The parser notices an unclosed quote or bracket, or a missing colon, only on a later line, so point to
    # the start.
    unfinished = "simple key" in context or "quoted scalar" in context or "flow" in context
    if unfinished and "escape" not in what and first != last:
        return error(f"this is not valid YAML: {what}, which starts here", fix, line=first + 1)
    return error(f"this is not valid YAML: {what}", fix, line=last + 1)
