"""Rewrites `**`, `@` and `.dot` in a game's Python into calls, since their last bits vary by platform."""

import ast
import copy
import re
from typing import Any, TypeVar

POWER, POWER_IN_PLACE = "__cellengine_power__", "__cellengine_power_in_place__"
MATRIX_PRODUCT, DOT_METHOD = "__cellengine_matrix_product__", "__cellengine_dot_method__"
"""The built-in names that the rewritten code calls."""
_OWNER, _KEY = "__cellengine_owner__", "__cellengine_key__"
_Node = TypeVar("_Node", bound=ast.AST)


def may_have_operators(source: bytes) -> bool:
    """False if there is nothing to rewrite. A decorator's `@` starts a line, and a name follows it."""
    return (
        b"**" in source
        or b".dot(" in source
        or (b"@" in source and re.search(rb"\S[ \t]*@|@[\s(]", source) is not None)
    )


def with_power_calls(tree: _Node) -> _Node:
    """Changes the tree, and keeps its line numbers."""
    return ast.fix_missing_locations(_PowerCalls().visit(tree))  # type: ignore[no-any-return]


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), place)


class _PowerCalls(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            return _call(MATRIX_PRODUCT, node, node.left, node.right)
        whole = all(
            isinstance(each, ast.Constant) and type(each.value) is int for each in (node.left, node.right)
        )
        return (
            _call(POWER, node, node.left, node.right) if isinstance(node.op, ast.Pow) and not whole else node
        )

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        method = node.func
        is_dot = isinstance(method, ast.Attribute) and method.attr == "dot" and not node.keywords
        if is_dot and len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
            node.func = _call(DOT_METHOD, method, method.value)  # type: ignore[attr-defined]
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow):
            return node
        # The parts of the target are worked out once.
        target, lines, kept = node.target, list[ast.stmt](), []
        for part, name in (("value", _OWNER), ("slice", _KEY)):
            if hasattr(target, part):
                lines.append(ast.Assign([ast.Name(name, ast.Store())], getattr(target, part)))
                setattr(target, part, ast.Name(name, ast.Load()))
                kept.append(name)
        before = copy.copy(target)
        before.ctx = ast.Load()
        lines.append(ast.Assign([target], _call(POWER_IN_PLACE, node, before, node.value)))
        lines += [ast.Delete([ast.Name(name, ast.Del())]) for name in kept]
        return [ast.copy_location(line, node) for line in lines]
