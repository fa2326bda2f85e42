"""Finds the attributes that `start` works out from the code and the parameters alone."""

import ast
import builtins
import inspect
from collections.abc import Collection
from types import ModuleType

from cellengine.core.parsing.python_source import function_node, stored_names

_PURE_MODULES = ("math", "numpy")
_IMPURE = ("open", "input", "id", "hash", "next", "random")


def start_constants(system: type, parameters: Collection[str]) -> set[str]:
    """The attributes that `start` assigns directly, from values that no world or seed could change."""
    start = inspect.getattr_static(system, "start", None)
    node = function_node(start) if inspect.isfunction(start) else None
    if not inspect.isfunction(start) or not isinstance(node, ast.FunctionDef) or not node.args.args:
        return set()
    this, found = node.args.args[0].arg, set[str]()
    inner = stored_names(*(each.target for each in ast.walk(node) if isinstance(each, ast.comprehension)))
    variables = (stored_names(*node.body) | {each.arg for each in node.args.args}) - inner

    def is_constant(part: ast.AST) -> bool:
        if isinstance(part, ast.Attribute) and getattr(part.value, "id", None) == this:
            return part.attr in parameters or part.attr in found
        if isinstance(part, ast.Call):
            root, *path = ast.unparse(part.func).split(".")
            callee = start.__globals__.get(root)
            pure = callee.__name__ in _PURE_MODULES if isinstance(callee, ModuleType) else callee is None
            if not pure or not (callee or hasattr(builtins, root)) or {root, *path}.intersection(_IMPURE):
                return False
        if isinstance(part, ast.Name):
            return part.id not in variables
        return all(map(is_constant, ast.iter_child_nodes(part)))

    for line in node.body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value and is_constant(line.value):
            for target in line.targets if isinstance(line, ast.Assign) else [line.target]:
                for part in getattr(target, "elts", [target]):
                    if isinstance(part, ast.Attribute) and getattr(part.value, "id", None) == this:
                        found.add(part.attr)
    return found
