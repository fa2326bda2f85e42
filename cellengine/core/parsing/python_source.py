"""Finds the syntax tree of a function, and checks that it matches the code that would run."""

import ast
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from cellengine.core.parsing.powers import with_power_calls

FunctionNode = ast.FunctionDef | ast.Lambda


@lru_cache(maxsize=64)
def _parse(file: str, text: str) -> tuple[ast.Module, frozenset[CodeType]] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, file)
            return tree, frozenset(_nested(compile(tree, file, "exec", dont_inherit=True)))
    except (SyntaxError, ValueError, RecursionError):
        return None


@lru_cache(maxsize=64)
def _with_power_calls(tree: ast.Module, file: str) -> frozenset[CodeType]:
    """The code that a game's module runs, if it has `**`."""
    with warnings.catch_warnings(action="ignore"):
        rewritten = with_power_calls(ast.parse("".join(linecache.getlines(file)), file))
        return frozenset(_nested(compile(rewritten, file, "exec", dont_inherit=True)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _module(file: str) -> tuple[ast.Module, frozenset[CodeType]] | None:
    linecache.checkcache(file)
    return _parse(file, "".join(linecache.getlines(file)))


def module_node(file: str) -> ast.Module | None:
    """A file's syntax tree, which callers must not change."""
    parsed = _module(file)
    return parsed[0] if parsed else None


@lru_cache(maxsize=1024)
def nodes_in(tree: ast.AST) -> tuple[ast.AST, ...]:
    """What `ast.walk` gives, kept for a tree that never changes. Loading a game walks each many times."""
    return tuple(ast.walk(tree))


@lru_cache(maxsize=64)
def _functions(tree: ast.Module) -> list[FunctionNode]:
    return [node for node in nodes_in(tree) if isinstance(node, FunctionNode)]


def function_node(function: FunctionType) -> FunctionNode | None:
    """The function's definition, which callers must not change. None if its file is gone or was edited."""
    code = function.__code__
    parsed = _module(code.co_filename)
    if parsed is None or (
        code not in parsed[1] and code not in _with_power_calls(parsed[0], code.co_filename)
    ):
        return None
    found = [
        node
        for node in _functions(parsed[0])
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]
    return found[0] if len(found) == 1 else None


def own_classes(cls: type) -> list[type]:
    """A system's class with its bases and mixins, less the engine's System and `object`."""
    outside = (base for base in cls.__mro__ if base.__module__ != "builtins")
    return [base for base in outside if is_standard(base) or not base.__module__.startswith("cellengine.")]


def own_methods(cls: type) -> list[tuple[str, FunctionType]]:
    """The plain methods of `own_classes` with their names, overridden ones included."""
    members = (member for base in own_classes(cls) for member in vars(base).items())
    return [(name, member) for name, member in members if isinstance(member, FunctionType)]


def is_standard(system: type) -> bool:
    """Whether a class is one of the systems that come with the engine."""
    return system.__module__.startswith("cellengine.") and ".systems." in system.__module__


def class_location(cls: type, member: str) -> tuple[str | None, int | None]:
    """The file and line that define a member of a class, or else the class itself."""
    owner = next((base for base in own_classes(cls) if member in vars(base)), cls)
    file = getattr(sys.modules.get(owner.__module__), "__file__", None)
    parsed = _module(file) if file else None
    for node in nodes_in(parsed[0]) if parsed else ():
        if isinstance(node, ast.ClassDef) and node.name == owner.__name__:
            return file, next((line.lineno for line in node.body if member in _defined(line)), node.lineno)
    return file, None


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return {statement.name}
    return stored_names(statement)


def stored_names(*nodes: ast.AST) -> set[str]:
    """The local names that these statements may bind or unbind."""
    names = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    return names


def names_read(cls: type) -> list[str]:
    """The text in each `self.read("text")` in a class's methods."""
    return [
        node.args[0].value
        for _, function in own_methods(cls)
        if "read" in {name for code in _nested(function.__code__) for name in code.co_names}
        for node in nodes_in(function_node(function) or ast.Pass())
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == f"{''.join(function.__code__.co_varnames[:1])}.read"
        and node.args
        and isinstance(node.args[0], ast.Constant)
        and isinstance(node.args[0].value, str)
    ]


def attributes_used(cls: type, method: str) -> dict[str, bool]:
    """The attributes of `self` in a method and in those that it names, and whether each is assigned."""
    used: dict[str, bool] = {}
    waiting = [method]
    while waiting:
        name = waiting.pop()
        for function in filter(inspect.isfunction, (vars(base).get(name) for base in own_classes(cls))):
            tree, this = function_node(function), function.__code__.co_varnames[:1]
            for node in nodes_in(tree) if tree else ():
                if isinstance(node, ast.Attribute) and (getattr(node.value, "id", None),) == this:
                    attribute = mangled(node.attr, function.__qualname__.split(".")[-2:][0])
                    if attribute not in used:
                        waiting.append(attribute)
                    used[attribute] = used.get(attribute, False) or isinstance(node.ctx, ast.Store)
    return used


def mangled(attribute: str, owner: str) -> str:
    """The name under which Python keeps an attribute that is written so in the class `owner`."""
    private = attribute.startswith("__") and not attribute.endswith("__")
    return f"_{owner.lstrip('_')}{attribute}" if private else attribute


def attribute_reads(system: type, attributes: set[str]) -> Iterator[tuple[str, str, int]]:
    """Each of these attributes that the class reads from anything but itself, with the file and line."""
    for _, function in own_methods(system):
        for node in nodes_in(function_node(function) or ast.Pass()):
            if (
                isinstance(node, ast.Attribute)
                and node.attr in attributes
                and isinstance(node.ctx, ast.Load)
                and ast.unparse(node.value) != "self"
            ):
                yield node.attr, function.__code__.co_filename, node.lineno
