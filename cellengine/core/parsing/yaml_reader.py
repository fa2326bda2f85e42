"""Builds a tree from PyYAML's events.

PyYAML's own composer recurses without limit, guesses types and lets a duplicate key win, so only its parser
is used. No tag is ever acted on.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from cellengine.core import limits
from cellengine.core.errors import error, show
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, check_extent
from cellengine.core.parsing.yaml_syntax import explain, refuse_lost_color, refuse_special_space

PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CORE = "tag:yaml.org,2002:"
_TAGS = {
    None,
    "!",
    *(_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq", "merge")),
}
_BREAK = re.compile("[\n\x85\u2028\u2029]")
_TABS_BEFORE_NOTHING = re.compile(r"^ *+\t[ \t]*+(?=#|$)", re.MULTILINE)
_COMMENT = re.compile(r"(?:[ \t]*+:)?[ \t]++(#[^\s#,\]}]{1,40})")
_COLON = re.compile(r"[ \t]*+:")
_NUMBERING = re.compile(r" (#[0-9]{1,5})\b")
_BEFORE_COMMA = re.compile(r"[-+]?[0-9][0-9.,]{0,40}")


def parse_yaml(text: str, report: Report) -> Node:
    """Raises CellEngineError at a mistake of syntax or a limit. A duplicate key is only reported."""
    builder = _TreeBuilder(_BREAK.split(text), report)
    try:
        return builder.build(yaml.parse(text, PARSER))
    except yaml.YAMLError as failure:
        # The parser refuses a tab even on a blank or comment line, so remove those and try again.
        tidied = _TABS_BEFORE_NOTHING.sub("", text)
        if tidied != text:
            return parse_yaml(tidied, report)
        bracket = next((holder.node.line for holder in builder.stack if holder.in_brackets), None)
        raise explain(failure, text, builder.lines, bracket) from None
    except (ValueError, OverflowError):
        # PyYAML lets these through from the functions that it decodes escapes with.
        raise error("this is not valid YAML: an escape names no character", "Correct it.") from None


@dataclass(slots=True)
class _Open:
    """A list or mapping that is being filled. `values` and `characters` are the file's totals before it."""

    node: Items | MappingNode
    anchor: str | None
    in_brackets: bool
    values: int
    characters: int
    height: int = 1
    key: Scalar | None = None
    merged: list[MappingNode] | None = None


@dataclass(frozen=True, slots=True)
class _Anchored:
    """An anchor's node, and how much each alias to it adds to the file."""

    node: Node
    values: int
    characters: int
    height: int


@dataclass
class _TreeBuilder:
    lines: list[str]
    report: Report
    stack: list[_Open] = field(default_factory=list)
    anchors: dict[str, _Anchored] = field(default_factory=dict)
    root: Node | None = None
    values: int = 0
    characters: int = 0
    last_end: Any = None
    anchoring: set[str] = field(default_factory=set)

    def build(self, events: Any) -> Node:
        previous: Any = None
        for event in events:
            kind = type(event)
            if self.stack and self.stack[-1].in_brackets and isinstance(node := self.stack[-1].node, Items):
                refuse_lost_color(self.lines, previous.end_mark, event.start_mark, first=not node.items)
            previous = event
            if kind is yaml.ScalarEvent:
                self.scalar(event)
            elif kind is yaml.MappingStartEvent:
                self.open(MappingNode(event.start_mark.line + 1, {}, {}), event)
            elif kind is yaml.SequenceStartEvent:
                self.open(Items(event.start_mark.line + 1, []), event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self.close()
            elif kind is yaml.AliasEvent:
                self.alias(event.anchor, event.start_mark.line + 1)
        if isinstance(self.root, MappingNode):
            self.root.anchoring = self.anchoring
        return self.root or Scalar(1, "")

    def scalar(self, event: Any) -> None:
        end = event.end_mark
        node = Scalar(event.start_mark.line + 1, event.value, bool(event.style) or event.tag == _CORE + "str")
        self.values += 1
        self.characters += len(node.text)
        self.check(event, node.line)
        if not node.quoted:
            self.inspect(node, end)
        self.last_end = end
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(node, 1, len(node.text), 0)
        self.place(node, 0)

    def inspect(self, node: Scalar, end: Any) -> None:
        """Check the text around an unquoted value for common YAML traps, such as a colour taken for a
        comment.
        """
        if not node.text.isascii():
            refuse_special_space(node.text, node.line)
        if not node.text and self.stack and self.stack[-1].key is not None and self.last_end:
            # Inside braces, the C parser puts a missing value at the next token, even on a later line.
            end, node.line = self.last_end, self.stack[-1].key.line
        source = self.lines[end.line] if end.line < len(self.lines) else ""
        if not node.text:
            if comment := _COMMENT.match(source, end.column):
                node.comment = comment[1]
            elif self.stack and self.stack[-1].in_brackets:
                node.bare = not _COLON.match(source, end.column)
        elif (number := _NUMBERING.match(source, end.column)) and node.text[-1].isalpha():
            self.report.warn(
                node.line,
                f"YAML reads {number[1]} as a comment, so the value is only {show(node.text)}",
                "Put the whole text in quotes, or a space after the # of a comment.",
            )

    def open(self, node: Items | MappingNode, event: Any) -> None:
        self.stack.append(_Open(node, event.anchor, bool(event.flow_style), self.values, self.characters))
        self.anchors.pop(event.anchor, None)
        self.values += 1
        self.check(event, node.line)

    def check(self, event: Any, line: int) -> None:
        check_extent(len(self.stack), self.values, line)
        if event.anchor and self.stack and (key := self.stack[0].key):
            self.anchoring.add(key.text)
        if event.tag not in _TAGS:
            raise error(
                f"the YAML tag {show(event.tag.replace(_CORE, '!!'))} is not supported",
                "Remove it. If it is text that starts with !, put it in quotes.",
                line=line,
            )

    def close(self) -> None:
        done = self.stack.pop()
        if isinstance(done.node, MappingNode):
            for source in done.merged or ():
                for key in source.entries:
                    if done.node.spelling(key) is None:
                        done.node.put(key, source.entries[key], source.lines[key])
        if done.anchor:
            added = self.values - done.values, self.characters - done.characters
            self.anchors[done.anchor] = _Anchored(done.node, *added, done.height)
        self.place(done.node, done.height)

    def alias(self, name: str, line: int) -> None:
        if name not in self.anchors:
            if any(holder.anchor == name for holder in self.stack):
                raise error(f"the alias *{name[:60]} is inside its own anchor", "Break the cycle.", line=line)
            fix = self.report.suggest(name, self.anchors, "anchors above it")
            raise error(f"the alias {show('*' + name)} has no anchor", fix, line=line)
        anchored = self.anchors[name]
        self.values += anchored.values
        self.characters += anchored.characters
        if self.values > limits.FILE_VALUES or self.characters > limits.FILE_BYTES:
            raise error(
                f"its aliases expand the file past the limit of {limits.FILE_VALUES:,} values "
                f"or {limits.FILE_BYTES >> 20} MiB",
                "Use fewer aliases inside anchors. A prefab's child repeats with count.",
                line=line,
            )
        check_extent(len(self.stack) + anchored.height, self.values, line)
        self.place(anchored.node, anchored.height)

    def place(self, node: Node, height: int) -> None:
        if not self.stack:
            self.place_root(node)
            return
        holder = self.stack[-1]
        if height >= holder.height:
            holder.height = height + 1
        if isinstance(holder.node, Items):
            holder.node.items.append(node)
        elif holder.key is not None:
            key, holder.key = holder.key, None
            self.place_entry(holder, holder.node, key, node)
        elif not isinstance(node, Scalar):
            raise error("a list or mapping stands where a key should", "Check the brackets.", line=node.line)
        else:
            holder.key = node

    def place_root(self, node: Node) -> None:
        if isinstance(node, Scalar) and node.empty:
            return
        if self.root is not None:
            raise error(
                "a second YAML document starts here", "Remove the ---, or use two files.", line=node.line
            )
        self.root = node

    def place_entry(self, holder: _Open, table: MappingNode, key: Scalar, value: Node) -> None:
        if key.text == "<<" and not key.quoted:
            self.merge(holder, key.line, value)
        elif key.text.isdigit() and self.rejoin_decimal_comma(table, key, value):
            pass
        elif (earlier := table.spelling(key.text)) is not None:
            self.report.duplicate_key(table, earlier, key.line)
        else:
            table.put(key.text, value, key.line)

    def rejoin_decimal_comma(self, table: MappingNode, key: Scalar, value: Node) -> bool:
        """YAML reads `{x: 1,5}` as two keys. Put `1,5` together again, for the field's type to judge."""
        if key.quoted or not (isinstance(value, Scalar) and value.empty and table.entries):
            return False
        name, before = next(reversed(table.entries.items()))
        if (
            not isinstance(before, Scalar)
            or before.line != key.line
            or not _BEFORE_COMMA.fullmatch(before.text)
        ):
            return False
        table.entries[name] = Scalar(key.line, f"{before.text},{key.text}")
        return True

    def merge(self, holder: _Open, line: int, value: Node) -> None:
        sources = value.items if isinstance(value, Items) else [value]
        tables = [source for source in sources if isinstance(source, MappingNode)]
        if len(tables) != len(sources):
            raise error("only mappings can be merged with <<", "Write <<: *name, or <<: [*a, *b].", line=line)
        if holder.merged is not None:
            raise error('duplicate key "<<"', "Merge several mappings with <<: [*a, *b].", line=line)
        holder.merged = tables
