"""Speeds up an `update` that runs as Python, by turning it into one loop that indexes the columns.

The result keeps the original's file and line numbers. It does what calling the original with rows does.
"""

import ast
import copy
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from cellengine.compiler.fallback.indexer import LATER, Indexer, code
from cellengine.compiler.fallback.locals_check import assigns_before_use
from cellengine.compiler.subject import Subject
from cellengine.core.parsing.powers import POWER, with_power_calls
from cellengine.core.parsing.python_source import function_node, stored_names
from cellengine.core.schema.field import Field
from cellengine.core.store.row_finder import slot_writer

_NEEDS_ITS_OWN_FRAME = {"breakpoint", "dir", "eval", "exec", "locals", "set_trace", "super", "vars"}
_DEFAULTS = {"__slot_writer": slot_writer}


@dataclass(frozen=True)
class Rewritten:
    """Call `loop(system, turns, cursor, ids, *each column with its cells, read and write, *rows' makers)`.

    A turn is a slot, followed by its value of each of `mirrored`. A maker takes a slot and its id.
    `cursor.slot` is the current slot whenever other code could ask.
    """

    loop: Callable[..., None]
    fields: tuple[Field, ...]
    mirrored: tuple[Field, ...]
    rows: tuple[str, ...]


def rewrite(function: Any, owner: type, subject: Subject) -> Rewritten | None:
    """None if the method does something that rewriting could change."""
    node = function_node(function) if isinstance(function, FunctionType) else None
    if not isinstance(node, ast.FunctionDef) or function.__closure__ or not _is_rewritable(node):
        return None
    this, *parameters = (parameter.arg for parameter in node.args.posonlyargs + node.args.args)
    cells, rebound = dict(zip(parameters, subject.arguments, strict=True)), stored_names(*node.body)
    direct = {
        name: subject.cells[cell].fields
        for name, cell in cells.items()
        if cell in subject.required and name not in rebound
    }

    def is_plain_attribute(part: ast.Attribute) -> bool:
        defined = type(inspect.getattr_static(owner, part.attr, None))
        hooked = hasattr(defined, "__get__") or hasattr(owner, "__getattr__")
        return getattr(part.value, "id", None) == this and not hooked

    body = copy.deepcopy(node.body)
    indexer = Indexer(body, direct, is_plain_attribute)
    mirrors = {f"__field{indexer.number(field)}": field for field in indexer.mirrored}
    turn = ", ".join(["__slot", *(mirrors if indexer.inert else ())])
    shared = _can_share_a_frame(body)
    body = indexer.visit(ast.Module(body, [])).body
    steady = _Hoister(this, owner, body) if indexer.inert else None
    body = steady.visit(ast.Module(body, [])).body if steady else body
    named = {part.id for statement in body for part in ast.walk(statement) if isinstance(part, ast.Name)}
    rows = [name for name in parameters if name in named]
    body[:0] = [line for name in rows for line in code(node, f"{name} = __row_{name}(__slot, __ids[__slot])")]
    if not indexer.inert:
        body[:0] = code(
            node, "\n".join(f"{name} = {indexer.element(each)}" for name, each in mirrors.items())
        )

    arguments = [this, "__turns", "__cursor", "__ids"]
    arguments += [
        f"__{kind}{number}"
        for number in indexer.fields.values()
        for kind in ("column", "cells", "read", "write")
    ]
    arguments += [*(f"__row_{name}" for name in rows), *(f"{name}={name}" for name in _DEFAULTS)]
    (outer,) = code(
        node,
        f"def {node.name}({', '.join(arguments)}):\n"
        f" def __update({turn}): pass\n"
        f" __slot = 0\n"
        f" try:\n"
        f"  for {turn} in __turns: __cursor.slot = __slot; __update({turn})\n"
        f" finally: __cursor.slot = __slot",
    )
    inner, loop = outer.body[0], outer.body[2].body[0]
    if shared:
        del outer.body[0]
        loop.body[0 if indexer.inert else 1 :] = _Continuer().visit(ast.Module(body, [])).body
    else:
        inner.body = body
    for number in indexer.written:
        outer.body[:0] = code(node, f"__write{number} = __slot_writer(__column{number})")
    for name in steady.names if steady else ():
        outer.body[:0] = code(node, f"__self_{name} = {this}.{name}")
    made: dict[str, Any] = dict(_DEFAULTS)
    module = ast.fix_missing_locations(ast.Module([outer], []))
    if POWER in function.__builtins__:
        module = with_power_calls(module)
    with warnings.catch_warnings(action="ignore"):
        compiled = compile(module, function.__code__.co_filename, "exec", dont_inherit=True)
    exec(compiled, function.__globals__, made)
    rows = [cells[name] for name in rows]
    mirrored = tuple(indexer.mirrored) if indexer.inert else ()
    return Rewritten(made[node.name], tuple(indexer.fields), mirrored, tuple(rows))


def _is_rewritable(node: ast.FunctionDef) -> bool:
    parameters = node.args.posonlyargs + node.args.args
    used = {getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node)}
    return not (
        node.args.vararg
        or node.args.kwonlyargs
        or node.args.kwarg
        or parameters[0].arg in stored_names(*node.body)
        or used & _NEEDS_ITS_OWN_FRAME
        or any(name.startswith("__") for name in used)
    )


def _can_share_a_frame(body: list[ast.stmt]) -> bool:
    """Whether one frame can serve all entities, which saves a call for each."""
    parts = [part for statement in body for part in ast.walk(statement)]
    nested = (part for loop in parts if isinstance(loop, ast.For | ast.While) for part in ast.walk(loop))
    return (
        not any(isinstance(part, LATER) for part in parts)
        and not any(isinstance(part, ast.Return) for part in nested)
        and assigns_before_use(body)
    )


class _Hoister(ast.NodeTransformer):
    """In a body that runs no other code, turns the system's attributes into locals, which are read once.

    Those are the ones that surely exist, and that the body does not assign.
    """

    def __init__(self, this: str, owner: type, body: list[ast.stmt]) -> None:
        parts = [part for statement in body for part in ast.walk(statement)]
        own = [
            part
            for part in parts
            if isinstance(part, ast.Attribute) and getattr(part.value, "id", "") == this
        ]
        assigned = {part.attr for part in own if not isinstance(part.ctx, ast.Load)}
        self._steady = [
            part
            for part in own
            if part.attr not in assigned and (part.attr == "dt" or hasattr(owner, part.attr))
        ]
        self.names = list(dict.fromkeys(part.attr for part in self._steady))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node in self._steady:
            return ast.copy_location(ast.Name(f"__self_{node.attr}", ast.Load()), node)
        return self.generic_visit(node)


class _Continuer(ast.NodeTransformer):
    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        evaluated = [ast.copy_location(ast.Expr(node.value), node)] if node.value else []
        return [*evaluated, ast.copy_location(ast.Continue(), node)]
