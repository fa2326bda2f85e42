"""Parses JSON with comments and trailing commas. The usual parsers keep neither lines nor duplicate keys."""

import re
from collections.abc import Iterator

import orjson

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import HEX_COMMENT, comma_error
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, check_extent

TOKEN = re.compile(
    r"""(?P<gap>(?:\s++|//[^\n]*+|/\*(?s:.*?)\*/)*+)
        (?P<token>"(?:[^"\\\n]++|\\.)*+"|[-+.\w]++|.|)""",
    re.VERBOSE,
)
_LITERAL = re.compile(
    r"true|false|null|NaN|[-+]?Infinity|[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9.]+,[0-9]+")
_PAIR = r'(\s*+)"([ !#-\[\]-~]*+)" *+: *+(?:"([^"\\\x00-\x1f]*+)"|(true|false|null|-?[0-9]++(?:\.[0-9]++)?))'
"""A gap, a key in ASCII, and either a text with no escapes or a literal."""
_FLAT = rf"\{{(?:{_PAIR},)*{_PAIR}\s*+\}}"
_MANY = 1000
REPEAT_MARK = "\0"
_QUOTES = "'`\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}"


def parse_json(text: str, report: Report, *, repeatable: str | None = None) -> Node:
    """Raises CellEngineError at a mistake of syntax. A duplicate key is only reported.

    In the top-level member `repeatable` it is kept, with REPEAT_MARK and a number after it.
    """
    parser = _Parser(text, report, repeatable)
    if not parser.token:
        raise error("the file is empty", "Write {} for a cell with no fields.", line=1)
    root = parser.value(0)
    if parser.token:
        raise parser.unexpected("the end of the file", "One pair of braces must enclose everything.")
    return root


class _Parser:
    def __init__(self, text: str, report: Report, repeatable: str | None) -> None:
        self.text, self.report, self.repeatable, self.repeating = text, report, repeatable, False
        self.matches = TOKEN.finditer(text)
        self.token, self.start, self.line, self.values = "", 0, 1, 0
        self.advance()

    def advance(self) -> None:
        match = next(self.matches)
        self.previous_line = self.line
        self.token, self.start = match["token"], match.start("token")
        self.line += match["gap"].count("\n")

    def value(self, depth: int) -> Node:
        self.values += 1
        token, line = self.token, self.line
        check_extent(depth + (token in ("[", "{")), self.values, line)
        if token == "[":
            return Items(line, [self.value(depth + 1) for _ in self.members("]")])
        if token == "{":
            return (self.values > _MANY and self.flat_table()) or self.table(depth + 1)
        if _is_string(token):
            return Scalar(line, self.string(), quoted=True, json=True)
        if not _LITERAL.fullmatch(token):
            raise self.unexpected(
                "a value", "Text goes in double quotes; true, false and null are lower case."
            )
        self.advance()
        return Scalar(line, token, json=True)

    def flat_table(self) -> MappingNode | None:
        """The quick way for the rows of a long file. None for any mapping that is not plain."""
        if not (whole := re.compile(_FLAT).match(self.text, self.start)):
            return None
        table, line = MappingNode(self.line, {}, {}), self.line
        pairs = re.compile(_PAIR).findall(self.text, self.start, whole.end())
        for gap, key, text, literal in pairs:
            table.lines[key] = line = line + gap.count("\n")
            table.entries[key] = Scalar(line, literal or text, not literal, True)
        if len(table.entries) < len(pairs) or self.values + 2 * len(pairs) > limits.FILE_VALUES:
            return None
        self.values, self.line = self.values + 2 * len(pairs), self.line + whole[0].count("\n")
        self.matches = TOKEN.finditer(self.text, whole.end())
        self.advance()
        return table

    def table(self, depth: int) -> MappingNode:
        table = MappingNode(self.line, {}, {})
        for _ in self.members("}"):
            line = self.line
            if not _is_string(self.token):
                raise self.unexpected("a key", "A key goes in double quotes, after a single comma.")
            key = self.string()
            self.values += 1
            if self.token != ":":
                raise self.unexpected('":"', "A colon goes between a key and its value.")
            self.advance()
            if comma := _DECIMAL_COMMA.match(self.text, self.start):
                raise comma_error(comma[0], self.line)
            if depth == 1:
                self.repeating = key == self.repeatable
            elif depth == 2 and self.repeating and table.spelling(key) is not None:
                key += f"{REPEAT_MARK}{len(table.entries)}"
            value = self.value(depth)
            if (earlier := table.spelling(key)) is not None:
                self.report.duplicate_key(table, earlier, line)
            else:
                table.put(key, value, line)
        return table

    def members(self, closing: str) -> Iterator[None]:
        """Steps over the brackets and commas, and pauses at the start of each member."""
        opening, line = self.token, self.line
        self.advance()
        while self.token != closing:
            if not self.token:
                raise error(f'this "{opening}" is never closed', f'Add a "{closing}".', line=line)
            yield
            if self.token == ",":
                self.advance()
            elif _is_string(self.token):
                raise error("a comma is missing", "Add one after the value.", line=self.previous_line)
            elif self.token not in (closing, ""):
                raise self.unexpected(f'"," or "{closing}"', "Check the commas and brackets.")
        self.advance()

    def string(self) -> str:
        try:
            text: str = orjson.loads(self.token.replace("\t", "\\t"))
        except orjson.JSONDecodeError:
            raise error(
                f"{show(self.token[1:-1])} has a bad escape or a control character",
                "Write a backslash as \\\\, and separate folders with /.",
                line=self.line,
            ) from None
        self.advance()
        return text

    def unexpected(self, wanted: str, fix: str) -> CellEngineError:
        if not self.token:
            return error(f"the file ends where {wanted} should be", "Complete it.", line=self.previous_line)
        if self.token == '"':
            return error("the text has no closing quote", "End it on the same line.", line=self.line)
        if self.text.startswith("/*", self.start):
            return error("the comment is never closed", "End it with */.", line=self.line)
        if color := HEX_COMMENT.match(self.text, self.start):
            return error(f"{color[0]} has no quotes", f'Write "{color[0]}".', line=self.line)
        if self.token == "#":
            fix = "A comment starts with //."
        elif self.token in _QUOTES:
            fix = 'JSON takes only straight double quotes: "like this".'
        found = self.token[:60] if _is_string(self.token) else show(self.token)
        return error(f"expected {wanted}, but found {found}", fix, line=self.line)


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == '"'
