"""Text with bindings in it, and how their values are kept from being read as markup."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any

from cellengine.addons.ui.model.expressions import FORMAT, Expression, expression, formatted
from cellengine.addons.ui.model.reading import BindingScope
from cellengine.core.errors import error, show
from cellengine.core.schema.message import END, START, unpacked
from cellengine.draw.text.markup import escape_markup

_MESSAGE = re.compile(f"({START}[^{START}{END}]*{END})")


class TextTemplate:
    """Text with `{binding}` and `{binding:format}` in it. `{{` is a brace."""

    __slots__ = ("expressions", "parts")

    def __init__(self, *parts: str | tuple[Expression, str]) -> None:
        self.parts = [part for part in parts if part]
        self.expressions = [part[0] for part in parts if not isinstance(part, str)]

    def text(self, scope: BindingScope) -> str:
        return "".join(
            part if isinstance(part, str) else formatted(part[0].read(scope), part[1]) for part in self.parts
        )

    def markup(self, scope: BindingScope) -> str:
        """The text, in which no value is a tag or the start of one."""
        return "".join(
            part + "[" * ((len(part) - len(part.rstrip("["))) % 2)
            if isinstance(part, str)
            else quoted(formatted(part[0].read(scope), part[1]))
            for part in self.parts
        )

    def read(self, scope: BindingScope) -> Any:
        """The text, or if that is one binding and nothing else, its value of whatever type."""
        if len(self.parts) == 1 and not isinstance(only := self.parts[0], str) and not only[1]:
            return only[0].read(scope)
        return self.text(scope)


def quoted(text: str) -> str:
    """Markup that shows as this text. A translated message in it stays whole."""
    if START not in text:
        return escape_markup(text)
    pieces = _MESSAGE.split(text)
    pieces[::2] = map(escape_markup, pieces[::2])
    return "".join(pieces)


@lru_cache(4096)
def template(text: str) -> TextTemplate:
    """Raises CellEngineError if a binding in the text is wrong."""
    pieces = enumerate(_MESSAGE.split(text))
    return TextTemplate(
        *(
            part
            for at, each in pieces
            for part in ([_with_bindings(each)] if at % 2 else _template_parts(each))
        )
    )


def _with_bindings(message: str) -> str | tuple[Expression, str]:
    """A translated message, as a call of `tr` if its arguments have bindings."""
    key, arguments = unpacked(message[1:-1]) or ("", {})
    if not any(isinstance(each, str) and "{" in each for each in arguments.values()):
        return message
    named = [
        ast.keyword(name, _as_tree(template(each)) if isinstance(each, str) else ast.Constant(each))
        for name, each in arguments.items()
    ]
    return Expression(key, ast.Call(ast.Name("tr"), [ast.Constant(key)], named)), ""


def _as_tree(text: TextTemplate) -> ast.expr:
    if len(text.parts) == 1 and not isinstance(only := text.parts[0], str) and not only[1]:
        return only[0].tree
    parts = (
        ast.Constant(part)
        if isinstance(part, str)
        else ast.Call(ast.Name("format"), [part[0].tree, ast.Constant(part[1])], [])
        for part in text.parts
    )
    start: ast.expr = ast.Constant("")
    return reduce(lambda whole, part: ast.BinOp(whole, ast.Add(), part), parts, start)


def _template_parts(text: str) -> Iterator[str | tuple[Expression, str]]:
    at = 0
    while (start := text.find("{", at)) >= 0:
        yield text[at:start].replace("}}", "}")
        if text.startswith("{{", start):
            yield "{"
            at = start + 2
            continue
        colon, end = _binding_end(text, start + 1)
        form = text[colon + 1 : end]
        if not FORMAT.fullmatch(form):
            raise error(
                f"{show(form)} is not a format", "Write one as Python does, such as .1f or 05d or .0%."
            )
        yield expression(text[start + 1 : colon]), form
        at = end + 1
    yield text[at:].replace("}}", "}")


def _binding_end(text: str, start: int) -> tuple[int, int]:
    """Where the binding that starts here ends, and where its format does."""
    depth = 0
    for token in re.finditer(r"""'[^']*'|"[^"]*"|[][():}]""", text[start:]):
        mark, at = token[0], start + token.start()
        depth += (mark in ("(", "[")) - (mark in (")", "]"))
        if (mark == "}" or (mark == ":" and depth <= 0)) and (end := text.find("}", at)) >= 0:
            return at, end
    raise error(f"a {{ in {show(text)} is never closed", "Add the }, or write {{ for a brace.")
