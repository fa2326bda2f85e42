"""Pieces of the Python that `cellengine types` writes."""

import keyword
import re
import unicodedata

from cellengine.core.schema.field import FLOAT_TYPES, Field


def is_attribute(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_")


def camel(name: str) -> str:
    words = re.split(r"[\W_]+", name)
    joined = unicodedata.normalize("NFKC", "".join(word[:1].upper() + word[1:] for word in words))
    letters = "".join(letter for letter in joined if f"a{letter}".isidentifier())
    return letters if letters.isidentifier() else f"Cell{letters}"


def class_text(name: str, doc: str, members: list[tuple[str, str, str]]) -> str:
    """`repr` makes each description a literal, whatever it holds: a data file never becomes code."""
    lines = [f"class {name}:", f"    {doc!r}"]
    for member, annotation, about in members:
        lines.append(f"    {member}: {annotation}")
        if about:
            lines.append(f"    {about!r}")
    return "\n".join(lines) + "\n"


def reads_as(field: Field) -> str:
    if field.shape or field.type == "json":
        return "_t.Any"
    if field.type == "enum":
        return f"_t.Literal[{', '.join(map(repr, field.values))}]"
    if field.type in FLOAT_TYPES:
        return "_b.float"
    return {"bool": "_b.bool", "str": "_b.str", "color": "_ce.Color"}.get(field.type, "_b.int")
