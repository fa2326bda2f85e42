"""Changes a YAML text to hold other data, and leaves every character alone that need not change.

Libraries that keep comments write the whole file anew, and normalise its spaces, indents and line ends. So
the text is spliced instead, at the positions that PyYAML's parser reports.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson
import yaml

from cellengine.core.errors import error
from cellengine.core.parsing.yaml_data import Bare, Data, align, is_word, unquoted
from cellengine.core.parsing.yaml_reader import PARSER

_WIDTH = 100
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*(?:\s|#.*)*)*")
_COLON = re.compile(r"[ \t]*:")
_TO_DASH = re.compile(r"(?:\s|#[^\r\n]*)*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_END = re.compile(r"\r*\n|\r")
_IDLE_TABS = re.compile(r"^[ \t]+(?=#|\r|$)", re.MULTILINE)
_MOST_PASSES = 4
_LONGEST_KEY = 200


@dataclass(eq=False)
class _TextSpan:
    """A value and its range in the text, without its anchor and tag."""

    data: Data
    start: int
    end: int
    style: str = ""
    """A scalar's quote, | or >. For a list or a mapping, "flow" or "block"."""
    members: list["_Member"] = field(default_factory=list)


@dataclass(eq=False)
class _Member:
    """A mapping's entry or a list's item. It starts at its key or dash. `lead` is after the colon or dash."""

    key: str
    start: int
    lead: int
    value: _TextSpan


def read_data(text: str) -> Data:
    """The data of a text that `parse_yaml` accepts, with aliases and merges expanded."""
    return _SpanReader(text).root().data


def rewrite(text: str, data: Data) -> str:
    """`text`, changed to hold `data`. Raises CellEngineError."""
    try:
        # Changing an anchored value changes its aliases too, and the next pass spells those out.
        for _ in range(_MOST_PASSES):
            if (root := _SpanReader(text).root()).data == data:
                return text
            text = _Splicer(text).spliced(root, data)
    except (yaml.YAMLError, KeyError):
        pass
    raise error("this change cannot be made in the file as it is laid out", "Make it in an editor.")


class _SpanReader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._anchors: dict[str, Data] = {}
        tidied = _IDLE_TABS.sub(lambda blank: " " * len(blank[0]), text)
        self._events: Iterator[Any] = iter(yaml.parse(tidied, PARSER))

    def root(self) -> _TextSpan:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (span := self._read(event)).data != Bare(""):
                return span
        return _TextSpan({}, len(self._text), len(self._text))

    def _read(self, event: Any) -> _TextSpan:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            return _TextSpan(self._anchors[str(event.anchor)], start, end)
        start = _end(_PROPERTIES, self._text, start) if event.anchor or event.tag else start
        if isinstance(event, yaml.ScalarEvent):
            start = min(start, end)
            data = event.value if event.style else unquoted(event.value)
            span = _TextSpan(data, start, start + len(self._text[start:end].rstrip()), event.style or "")
        else:
            span = _TextSpan(None, start, start, "flow" if event.flow_style else "block")
            self._fill(span, mapping=isinstance(event, yaml.MappingStartEvent))
        if event.anchor:
            self._anchors[event.anchor] = span.data
        return span

    def _fill(self, span: _TextSpan, *, mapping: bool) -> None:
        event: Any
        while type(event := next(self._events)) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            start = lead = event.start_mark.index
            key = getattr(event, "value", "") if mapping else ""
            value = self._read(event)
            if mapping:
                lead = _end(_COLON, self._text, value.end)
                value = self._read(next(self._events))
            elif span.style == "block":
                start = _end(_TO_DASH, self._text, span.end)
                lead = start + 1
            if value.data == Bare("") and self._text[value.start : value.end] == "":
                # In braces, a colon needs its space before a comma.
                value.start, value.end = lead, lead + (span.style == "flow" and self._text[lead] == " ")
            span.members.append(_Member(key, start, lead, value))
            span.end = value.end
        if span.style == "flow":
            span.end = event.end_mark.index
        if not mapping:
            span.data = [member.value.data for member in span.members]
            return
        span.data = {member.key: member.value.data for member in span.members}
        merged = span.data.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            span.data |= {key: value for key, value in source.items() if key not in span.data}


class _Splicer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = found[0] if (found := _LINE_END.search(text)) else "\n"
        self._splices: list[tuple[int, int, str]] = []

    def spliced(self, root: _TextSpan, data: Data) -> str:
        if not self._revise(root, data):
            empty = root.start == root.end
            opening = "\n" if empty and self._column(root.start) else ""
            self._splice(root.start, root.end, opening + _block(data, self._indent(root)) + "\n" * empty)
        pieces, done = list[str](), 0
        for start, end, new in sorted(self._splices, key=lambda splice: splice[:2]):
            pieces += self._text[done:start], new.replace("\n", self._newline)
            done = end
        return "".join(pieces) + self._text[done:]

    def _splice(self, start: int, end: int, new: str = "") -> None:
        self._splices.append((start, end, new))

    def _column(self, at: int) -> int:
        start = self._text.rfind("\n", 0, at) + 1
        return at - max(start, self._text.rfind("\r", start, at) + 1)

    def _indent(self, span: _TextSpan) -> int:
        return self._column(span.members[0].start) if span.style == "block" else 0

    def _line_end(self, at: int) -> int:
        return _end(_REST_OF_LINE, self._text, at)

    def _revise(self, span: _TextSpan, data: Data) -> bool:
        """Change a list or a mapping member by member. False if it has to be replaced whole."""
        if type(span.data) is not type(data) or not span.members:
            return False
        members, kept = span.members, dict[_Member, Data]()
        added: dict[_Member | None, list[Data]] = {}
        if isinstance(data, dict):
            own = {member.key for member in members}
            if any(key not in data and key not in own for key in span.data):
                return False
            kept = {
                each: data.get(each.key, each.value.data) for each in members if each.key in {*data, "<<"}
            }
            new = [
                {key: value} for key, value in data.items() if key not in own and span.data.get(key) != value
            ]
            added[next(reversed(kept), None)] = new
        else:
            places = {now: members[was] for was, now in align(span.data, data).items()}
            previous = None
            for at, item in enumerate(data):
                if at in places:
                    kept[previous := places[at]] = item
                else:
                    added.setdefault(previous, []).append([item])
        if not kept:
            return False
        for member, value in kept.items():
            if member.value.data != value and not self._revise(member.value, value):
                self._replace(span, member, value)
        for after, parts in added.items():
            for part in parts:
                self._insert(span, after, next(iter(kept)), part)
        self._remove(span, kept)
        return True

    def _replace(self, holder: _TextSpan, member: _Member, data: Data) -> None:
        old, indent = member.value, self._indent(holder) + 2
        if old.style == "|" and isinstance(data, str) and (lines := self._literal(old, data)):
            self._splice(self._line_end(old.start), old.end, lines)
        elif old.style == "block" or (holder.style == "block" and not _fits_a_line(data, indent)):
            self._splice(
                member.lead, old.end, _member_value(data, indent, keyed=isinstance(holder.data, dict))
            )
        elif not self._text[old.start : old.end].strip():
            colon = "" if self._text[old.start - 1] in ":-" else ":"
            self._splice(old.start, old.end, f"{colon} {flow(data)}")
        else:
            self._splice(old.start, old.end, flow(data, old.style))

    def _literal(self, old: _TextSpan, text: str) -> str:
        """The lines of a `|` block that holds `text`, or "" if it takes quotes to spell it."""
        first = _LINE_END.split(self._text[old.start : old.end] + "\n")[1]
        lines, margin = text.removesuffix("\n").split("\n"), " " * (len(first) - len(first.lstrip()))
        plain = all(line.isprintable() and line.strip() == line != "" for line in lines)
        suits = plain and margin and text.endswith("\n") == old.data.endswith("\n")
        return "".join(f"\n{margin}{line}" for line in lines) if suits else ""

    def _insert(self, holder: _TextSpan, after: _Member | None, first: _Member, part: Data) -> None:
        """Insert `part`, a one-entry mapping or a one-item list, after the member `after`, or else before
        `first`.
        """
        indent = self._indent(holder)
        if holder.style == "flow":
            new = flow(part)[1:-1]
            at, new = (first.start, f"{new}, ") if after is None else (after.value.end, f", {new}")
        elif after is None:
            at, new = first.start, f"{_block(part, indent)}\n{' ' * indent}"
        else:
            at, new = self._line_end(after.value.end), f"\n{' ' * indent}{_block(part, indent)}"
        self._splice(at, at, new)

    def _has_own_lines(self, member: _Member, last: _Member) -> bool:
        """Whether a member in brackets shares its lines with nothing but its comma and a comment."""
        before = self._text[member.start - self._column(member.start) : member.start]
        after = self._text[member.value.end : self._line_end(member.value.end)].partition("#")[0].strip()
        return not before.strip() and (after == "," or (not after and member is last))

    def _remove(self, holder: _TextSpan, kept: dict[_Member, Data]) -> None:
        members, leading = holder.members, True
        by_line = holder.style == "block" or all(self._has_own_lines(each, members[-1]) for each in members)
        for at, member in enumerate(members):
            leading &= member not in kept
            if member in kept:
                continue
            if leading:
                following = members[at + 1].start
                if by_line:  # The comments above the next one are its own.
                    end = self._line_end(member.value.end)
                    following -= len(self._text[end:following].lstrip())
                self._splice(member.start, following)
            elif not by_line:
                self._splice(members[at - 1].value.end, member.value.end)
            else:
                line_start = member.start - self._column(member.start)
                self._splice(len(self._text[:line_start].rstrip("\r\n")), self._line_end(member.value.end))


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Where the pattern's match at `start` ends, or `start` if there is none."""
    return found.end() if (found := pattern.match(text, start)) else start


def flow(data: Data, style: str = "") -> str:
    """`data` as YAML on one line. Text keeps the quotes of `style`."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{_key(key)}: {flow(value)}" for key, value in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(flow, data))}]"
    if isinstance(data, Bare):
        return data.text
    if style == "'" and data.isprintable():
        return "'{}'".format(data.replace("'", "''"))
    if style != '"' and is_word(data):
        return str(data)
    if data.isprintable():  # A JSON string is YAML too, and is written much faster.
        return orjson.dumps(data).decode()
    return str(yaml.safe_dump(data, default_style='"', allow_unicode=True, width=2**30)).rstrip("\n")


def _key(key: str) -> str:
    """A mapping key as YAML. A long one gets the "?" that YAML requires."""
    written = key if key.isidentifier() else flow(key)
    return written if len(written) <= _LONGEST_KEY else f"? {written} "


def _fits_a_line(data: Data, indent: int) -> bool:
    """Whether it is written on one line. A list of mappings never is, and a row of scalars always."""
    if not isinstance(data, dict | list):
        return True
    parts = [
        part for part in (data.values() if isinstance(data, dict) else data) if isinstance(part, dict | list)
    ]
    if isinstance(data, list) and any(isinstance(part, dict) for part in parts):
        return False
    return not parts or (indent + len(flow(data)) <= _WIDTH and all(_fits_a_line(part, 0) for part in parts))


def _member_value(data: Data, indent: int, *, keyed: bool) -> str:
    """The text that follows a key's colon if `keyed`, and otherwise an item's dash."""
    if _fits_a_line(data, indent):
        return f" {flow(data)}"
    return (f"\n{' ' * indent}" if keyed else " ") + _block(data, indent)


def _block(data: Data, indent: int) -> str:
    """`data` in block style, with a line for each member. The first line is not indented."""
    if isinstance(data, dict):
        lines = [f"{_key(key)}:{_member_value(value, indent + 2, keyed=True)}" for key, value in data.items()]
    else:
        lines = [f"-{_member_value(item, indent + 2, keyed=False)}" for item in data]
    return f"\n{' ' * indent}".join(lines) or flow(data)
