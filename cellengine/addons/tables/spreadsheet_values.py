"""What a spreadsheet's cell means in a column of a given type, whatever the language that it was saved in."""

import re
from collections.abc import Iterable
from decimal import Decimal

from cellengine.core.errors import error, show
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, Node, Scalar
from cellengine.core.parsing.yaml_reader import parse_yaml
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field

NUMBER_TYPES = (*INTEGER_TYPES, *FLOAT_TYPES)
_TRUE = "wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz doğru истина"
_FALSE = "falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanlış ложь"  # noqa: RUF001
_BOOLS = dict.fromkeys(_TRUE.split(), "true") | dict.fromkeys(_FALSE.split(), "false")
_SPACED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?:[ \u00a0\u202f\u2009'\u2019][0-9]{3})+(?:[.,][0-9]+)?")
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
"""1,234 is about one in some countries and over a thousand in others, and so is 1.234."""
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_FRACTION = re.compile(r"[-+]?[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?")
_PLAIN = re.compile(r"[-+]?[0-9]*\.?[0-9]+")
_ONE_DIGIT = str.maketrans("23456789", "11111111")
"""Few numbers differ in their form."""
_OTHER = {".": ",", ",": "."}


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The mark that a file's numbers show it to use: "" if none does, and None if they disagree."""
    marks = set()
    for text in {text.translate(_ONE_DIGIT) for text in numbers}:
        text = text.strip().rstrip("% \u00a0")
        if _EITHER.fullmatch(text):
            continue
        if found := _GROUPED.fullmatch(text):
            marks.add(_OTHER[found[1]])
        elif found := _FRACTION.fullmatch(text):
            marks.add(found[1])
    return None if len(marks) > 1 else "".join(marks)


class CellReader:
    """Turns the text of one file's cells into nodes, as YAML would have given them."""

    def __init__(self, delimiter: str, mark: str | None) -> None:
        self._mark = mark
        self._usual = "" if mark is None else {",": ".", ";": ","}.get(delimiter, "")
        self.has_decimal_point = not delimiter or (mark or self._usual) == "."

    def node(self, text: str, field: Field, line: int) -> Node:
        """Raises CellEngineError."""
        if field.type == "str" and not (field.shape or field.refers):
            return Scalar(line, text, quoted=True)
        text = text.strip()
        many = field.item or field.shape
        if text[0] in "[{" and (many or field.type in ("json", "color")):
            return _as_yaml(text, line)
        if many:
            items = [self._element(each.strip(), field.element, line) for each in self._split(text, field)]
            return items[0] if field.shape and len(items) == 1 else Items(line, list(items))
        return self._element(text, field, line)

    def _split(self, text: str, field: Field) -> list[str]:
        for separator in ("|", "\n", ";", ", "):
            if separator in text:
                return [each for each in text.split(separator) if each.strip()]
        may_be_fraction = field.element.type in FLOAT_TYPES and (self._mark or self._usual) != "."
        if may_be_fraction and text.count(",") == 1 and "." not in text:
            if self._mark == ",":
                return [text]
            raise error(
                f"{show(text)} may be one number or two", f"Write [{text.replace(',', ', ')}] for two."
            )
        return [each for each in text.split(",") if each.strip()]

    def _element(self, text: str, field: Field, line: int) -> Scalar:
        if field.type in NUMBER_TYPES:
            return Scalar(line, self._number(text.replace("\N{MINUS SIGN}", "-"), field))
        if field.type == "bool":
            return Scalar(line, _BOOLS.get(text.lower(), text))
        if field.type == "json":
            is_fraction = _FRACTION.fullmatch(text) is not None
            return Scalar(line, self._number(text, field) if is_fraction else text)
        return Scalar(line, text, quoted=True)

    def _number(self, text: str, field: Field) -> str:
        """With a point, and nothing between the thousands. What is no number is left for its error."""
        if text.endswith("%") and field.type in FLOAT_TYPES:
            share = self._number(text[:-1].rstrip(), field)
            return str(Decimal(f"{share}e-2")) if _PLAIN.fullmatch(share) else text
        if _SPACED.fullmatch(text):
            return re.sub(r"[^-+0-9.]", "", text.replace(",", "."))
        if found := _EITHER.fullmatch(text):
            is_usual = found[1] == self._usual and field.type not in INTEGER_TYPES
            if not (self._mark or is_usual):
                plain, fraction = text.replace(found[1], ""), text.replace(",", ".")
                fix = 'Leave out separators of thousands, or put "$decimal": "." or "," in the schema.'
                raise error(f"{show(text)} may mean {plain} or {fraction}", fix)
            if (is_usual and not self._mark) or found[1] == self._mark:
                return text.replace(",", ".")
        if found := _GROUPED.fullmatch(text):
            return text.replace(found[1], "").replace(",", ".")
        return text.replace(",", ".") if _FRACTION.fullmatch(text) else text


def _as_yaml(text: str, line: int) -> Node:
    report = Report("", [])
    node = parse_yaml(text, report)
    if report.problems:
        raise error(report.problems[0].cause, report.problems[0].fix, line=line)
    return node
