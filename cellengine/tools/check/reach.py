"""Walks the code that a system can reach: its methods, the helpers that they name, and theirs.

Statements are read in order, and a local name holds whatever was last assigned to it.
"""

import ast
import builtins
import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from cellengine.core.attributes.game_code import code_of
from cellengine.core.parsing.python_source import function_node, stored_names
from cellengine.core.schedule.system import BaseSystem
from cellengine.tools.check.known import (
    SOMETHING,
    BoundMethod,
    Each,
    Known,
    KnownObject,
    KnownParts,
    Shared,
    attribute,
    contents,
    is_users,
    item,
    looped_over,
)

_DEEPEST = 8
"""A call nested deeper than this is queued, so that the walk stays within Python's recursion limit."""
THROUGH_SELF = " through self."
"""Joins a shared object's label to the name of the system's attribute that holds it."""
_NO_KEYWORDS: dict[str, Known] = {}


@dataclass(frozen=True)
class Use:
    """A place where a system's code touches a `Shared` object.

    `kind` is "read", "call", "store" (into the object), "update" (such as `+=`) or "global" (rebinding it).
    For the call of a method, `target` is the object, and `method` the name.
    """

    kind: str
    target: Shared
    node: ast.AST
    function: FunctionType
    method: str = ""
    arguments: Sequence[Known] = ()
    keywords: Sequence[tuple[str, Known]] = ()


def uses_of(system: type[BaseSystem], methods: Sequence[str]) -> Iterator[tuple[str, Use]]:
    """Each use, with the one of `methods` or `__init__` that leads to it."""
    first = _CodeWalker({})
    uses = list(first.walk(system, methods))
    kept = {name: known for name, known in first.assigned.items() if known}
    return _CodeWalker(kept).walk(system, methods) if kept else iter(uses)


def _key(known: Known) -> Hashable:
    return id(known.value) if isinstance(known, Shared) else known if isinstance(known, KnownObject) else None


class _CodeWalker:
    """Follows calls from a system's methods, and collects each `Use`.

    `kept` has the system's attributes that an earlier walk found to hold a shared object.
    """

    def __init__(self, kept: dict[str, Shared]) -> None:
        self.kept = kept
        self.assigned: dict[str, Shared | None] = {}
        """`kept` for the next walk. None marks an attribute that is also assigned something else."""
        self._copied: set[int] = set()
        """The ids of the globals that the engine copies if the current method assigns them to `self`."""
        self.uses: list[Use] = []
        self.classes: dict[type, None] = {}
        """The classes that the code instantiates."""
        self.names: dict[str, None] = {}
        """Attributes read from objects of an unknown class, which may be methods of any of `classes`."""
        self._results: dict[Hashable, Known] = {}
        self._named: dict[int, Any] = {}
        self._waiting: list[Callable[[], object]] = []
        self._depth = 0

    def walk(self, system: type[BaseSystem], methods: Sequence[str]) -> Iterator[tuple[str, Use]]:
        for name in ("__init__", *methods):
            self._copied = code_of(system).globals if name in ("__init__", "start") else set()
            self.call(attribute(KnownObject(system), name))
            self.finish()
            yield from ((name, use) for use in self.uses)
            self.uses.clear()

    def assign(self, name: str, known: Known) -> None:
        """Record an assignment to an attribute of the system."""
        if not isinstance(known, Shared):
            self.assigned[name] = None
        elif not (id(known.value) in self._copied and type(known.value) in (list, dict)):
            self.assigned.setdefault(name, Shared(known.value, f"{known.label}{THROUGH_SELF}{name}"))

    def finish(self) -> None:
        """Walk the queued calls and the possible methods, until no new function turns up."""
        done = -1
        while done != len(self._results) or self._waiting:
            done = len(self._results)
            while self._waiting:
                self._waiting.pop()()
            for cls in list(self.classes):
                for name in list(self.names):
                    self.call(attribute(KnownObject(cls), name))

    def mention(self, known: Known) -> Iterator[Any]:
        """Yields an object that the code mentions, and all that it contains. Queues the callable ones."""
        if isinstance(known, BoundMethod):
            self._waiting.append(partial(self.call, known))
        values, known_as = ([known.value], known.label) if isinstance(known, Shared) else ([], "")
        while values:
            yield (value := values.pop())
            if id(value) not in self._named:
                self._named[id(value)] = value
                values += contents(value) or ()
                if callable(value):
                    label = value.__name__ if isinstance(value, FunctionType | type) else known_as
                    self._waiting.append(partial(self.call, Shared(value, label)))
                elif is_users(type(value)):
                    self.classes[type(value)] = None

    def call(
        self,
        callee: Known,
        arguments: Sequence[Known] = (),
        keywords: dict[str, Known] = _NO_KEYWORDS,
    ) -> Known:
        """Walk a function that the user wrote, once for each set of known arguments. Returns its result."""
        if isinstance(callee, BoundMethod):
            return self.call(Shared(callee.function, ""), (callee.receiver, *arguments), keywords)
        if not isinstance(callee, Shared):
            return None
        value = callee.value
        if isinstance(value, type):
            return self._construct(value, arguments, keywords)
        if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
            return self.call(
                BoundMethod(value.__func__, Shared(value.__self__, callee.label)), arguments, keywords
            )
        if isinstance(value, partial):
            given = [Shared(each, callee.label) for each in value.args]
            return self.call(Shared(value.func, callee.label), (*given, *arguments), keywords)
        result = None
        if isinstance(inner := inspect.getattr_static(value, "__wrapped__", None), FunctionType):
            result = self.call(Shared(inner, ""), arguments, keywords)
        if not isinstance(value, FunctionType):
            return self.call(attribute(callee, "__call__"), arguments) if is_users(type(value)) else result
        key = (value, *map(_key, arguments), *((name, _key(each)) for name, each in keywords.items()))
        if key not in self._results and self._depth >= _DEEPEST:
            self._waiting.append(partial(self.call, callee, arguments, keywords))
        elif key not in self._results:
            self._results[key] = None
            if is_users(value) and (node := function_node(value)):
                self._depth += 1
                self._results[key] = _FunctionWalker(self, value).walk(node, arguments, keywords)
                self._depth -= 1
        return result or self._results.get(key)

    def _construct(self, cls: type, arguments: Sequence[Known], keywords: dict[str, Known]) -> Known:
        if not is_users(cls) or issubclass(cls, BaseSystem):
            return None
        self.classes[cls] = None
        self.call(attribute(KnownObject(cls), "__init__"), arguments, keywords)
        self.names |= dict.fromkeys(
            ("__post_init__", "__call__", "__enter__", "__exit__", "__iter__", "__next__")
        )
        return KnownObject(cls)


class _FunctionWalker(ast.NodeVisitor):
    """Walks one function. Visiting an expression returns what is known of its value."""

    def __init__(self, walker: _CodeWalker, function: FunctionType) -> None:
        self._walker, self._function = walker, function
        code = function.__code__
        self._locals: dict[str, Known] = dict.fromkeys(code.co_varnames + code.co_cellvars)
        self._outer: dict[str, Any] = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has not been assigned yet.
                self._outer[name] = cell.cell_contents
        self._declared: set[str] = set()
        self._this: Known = None
        self._result: Known = None

    def walk(
        self, node: ast.FunctionDef | ast.Lambda, given: Sequence[Known], named: dict[str, Known]
    ) -> Known:
        function = self._function
        names = [each.arg for each in node.args.posonlyargs + node.args.args]
        defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
        for name, value in (defaults | (function.__kwdefaults__ or {})).items():
            self._locals[name] = Shared(value, f"the default of {name}")
        self._locals |= dict(zip(names, given, strict=False))
        self._locals |= {name: each for name, each in named.items() if name in self._locals}
        self._this = given[0] if given else None
        if isinstance(node, ast.Lambda):
            return self.value(node.body)
        self._visit_all(node.body)
        return self._result

    def value(self, node: ast.AST) -> Known:
        known: Known = self.visit(node)
        return known

    def _visit_all(self, nodes: Sequence[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _note(self, kind: str, target: Known, node: ast.AST, **details: Any) -> None:
        if isinstance(target, Shared):
            self._walker.uses.append(Use(kind, target, node, self._function, **details))

    def _read(self, known: Known, node: ast.AST) -> Known:
        for value in self._walker.mention(known):
            self._note("read", Shared(value, getattr(known, "label", "")), node)
        return known

    def _lookup(self, node: ast.expr) -> Known:
        """Like `value`, but records no read: for the `a.b` of `a.b.c`, or for a function being called."""
        if isinstance(node, ast.Attribute):
            return self._member(self._lookup(node.value), node)
        if not isinstance(node, ast.Name):
            return self.value(node)
        if node.id in self._locals:
            return self._locals[node.id]
        scopes = (self._outer, self._function.__globals__, vars(builtins))
        return next((Shared(names[node.id], node.id) for names in scopes if node.id in names), None)

    def _member(self, owner: Known, node: ast.Attribute) -> Known:
        self._note("read", owner, node.value)
        if owner is None or (isinstance(owner, Shared) and owner.value is SOMETHING):
            self._walker.names[node.attr] = None
        if _is_system(owner) and node.attr in self._walker.kept:
            return self._walker.kept[node.attr]
        if (known := attribute(owner, node.attr)) is None and isinstance(owner, KnownObject):
            # Each world has its own copy of data on the class, but not of the functions in it.
            member = Shared(inspect.getattr_static(owner.cls, node.attr, None), ast.unparse(node))
            for value in filter(callable, self._walker.mention(member)):
                self._note("read", Shared(value, member.label), node)
        return known

    def _assign(self, target: ast.expr, known: Known) -> None:
        if isinstance(target, ast.Name):
            if target.id in self._locals or target.id not in self._declared:
                self._locals[target.id] = known
            else:
                self._note("global", Shared(SOMETHING, target.id), target)
        elif isinstance(target, ast.Tuple | ast.List):
            parts = known.parts if isinstance(known, KnownParts) else ()
            for at, part in enumerate(target.elts):
                self._assign(part, parts[at] if len(parts) == len(target.elts) else item(known, at))
        elif isinstance(target, ast.Starred):
            self._assign(target.value, None)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            owner = self._lookup(inner := target.value)
            while owner is None and isinstance(inner, ast.Subscript | ast.Attribute):  # As in GRID[y][x] = 1.
                owner = self._lookup(inner := inner.value)
            self._note("store", owner, target)
            self._visit_all([getattr(target, "slice", None)])

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self._declared.update(node.names)

    visit_Nonlocal = visit_Global

    def visit_Name(self, node: ast.Name | ast.Attribute) -> Known:
        if isinstance(node.ctx, ast.Load):
            return self._read(self._lookup(node), node)
        self._assign(node, None)
        return None

    visit_Attribute = visit_Name

    def visit_Subscript(self, node: ast.Subscript) -> Known:
        if not isinstance(node.ctx, ast.Load):
            self._assign(node, None)
            return None
        owner, index = self.value(node.value), node.slice
        self.visit(index)
        if all(isinstance(part, ast.Slice) for part in getattr(index, "elts", [index])):
            return item(owner, slice)
        return item(owner, index.value if isinstance(index, ast.Constant) else SOMETHING)

    def visit_Tuple(self, node: ast.Tuple) -> Known:
        return KnownParts(tuple(map(self.value, node.elts)))

    def visit_BinOp(self, node: ast.BinOp) -> None:
        self._visit_all([node.left, node.right])
        if isinstance(node.op, ast.MatMult):
            self._note("read", Shared(np.matmul, "the operator @"), node)

    def visit_IfExp(self, node: ast.IfExp) -> Known:
        self.visit(node.test)
        first, second = self.value(node.body), self.value(node.orelse)
        return first or second

    def visit_Assign(self, node: ast.Assign) -> None:
        known = self.value(node.value)
        for target in node.targets:
            self._keep(target, node.value, known)
            self._assign(target, known)

    def _keep(self, target: ast.expr, value: ast.expr, known: Known) -> None:
        """Record an assignment to `self.name`, unless it is a placeholder: `None`, `[]` or `{}`."""
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and isinstance(known, KnownParts):
            for parts in zip(target.elts, value.elts, known.parts, strict=False):
                self._keep(*parts)
        elif (
            isinstance(target, ast.Attribute)
            and _is_system(self._locals.get(ast.unparse(target.value)))
            and ast.unparse(value) not in ("None", "[]", "{}")
        ):
            self._walker.assign(target.attr, known)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> Known:
        if node.value is None:
            return None
        self._keep(node.target, node.value, known := self.value(node.value))
        self._assign(node.target, known)
        return known

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self._note("update", self._locals.get(node.target.id), node)
        self._assign(node.target, None)

    def visit_For(self, node: ast.For) -> None:
        self._loop(node.target, node.iter)
        self._visit_all(node.body + node.orelse)

    def _loop(self, target: ast.expr, over: ast.expr) -> None:
        self._note("call", known := self.value(over), over, method="__next__")
        self._assign(target, looped_over(known))

    def visit_Return(self, node: ast.Return) -> None:
        self._result = (node.value and self.value(node.value)) or self._result

    def _scope(self, names: set[str], visit: Callable[[], None]) -> None:
        before, result = self._locals, self._result
        self._locals = before | dict.fromkeys(names)
        visit()
        self._locals, self._result = before, result

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda | ast.ClassDef) -> None:
        if isinstance(node, ast.FunctionDef) and node.name in self._subscribed():
            return
        body = node.body if isinstance(node.body, list) else [node.body]
        parts = [part for each in body for part in ast.walk(each)]
        outer = {name for part in parts if isinstance(part, ast.Global | ast.Nonlocal) for name in part.names}
        parameters = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
        self._scope(parameters | (stored_names(*body) - outer), partial(self._visit_all, body))

    visit_Lambda = visit_ClassDef = visit_FunctionDef

    def _subscribed(self) -> set[str]:
        """The names that are passed to `subscribe`. A callback runs between ticks."""
        parts = ast.walk(function_node(self._function) or ast.Pass())
        calls = [part for part in parts if isinstance(part, ast.Call) and _subscribes(part)]
        return {each.id for call in calls for each in ast.walk(call) if isinstance(each, ast.Name)}

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        def visit() -> None:
            for loop in node.generators:
                self._loop(loop.target, loop.iter)
                self._visit_all(loop.ifs)
            self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

        self._scope(stored_names(*(loop.target for loop in node.generators)), visit)

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        """Runs the import with the function's globals, to get the modules that the function would."""
        names: dict[str, Any] = {}
        with suppress(Exception, SystemExit):
            exec(ast.unparse(node), self._function.__globals__, names)
        self._locals |= {name: Shared(value, name) for name, value in names.items()}

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> Known:
        if _subscribes(node):
            return None
        if isinstance(node.func, ast.Attribute):
            owner, method = self._lookup(node.func.value), node.func.attr
            callee = self._member(owner, node.func)
        else:
            owner, method, callee = None, "", self._lookup(node.func)
        self._note("read", callee, node.func)
        arguments = [self.value(each) for each in node.args]
        keywords = {each.arg or "": self.value(each.value) for each in node.keywords}
        details = {"arguments": arguments, "keywords": list(keywords.items())}
        self._note("call", callee or Shared(SOMETHING, ""), node, **details)
        if method and not isinstance(callee, BoundMethod):
            self._note("call", owner, node, method=method, **details)
        if isinstance(owner, Shared) and isinstance(owner.value, dict):
            key = getattr(node.args[0], "value", None) if node.args else None
            one = item(owner, key if isinstance(key, str | int) else SOMETHING)
            results = {"get": one, "values": Each(one), "items": Each(KnownParts((None, one)))}
            return results.get(method)
        return self._built_in(node, callee, arguments) or self._walker.call(callee, arguments, keywords)

    def _built_in(self, node: ast.Call, callee: Known, arguments: Sequence[Known]) -> Known:
        """The result of a built-in function that passes its argument through, such as `zip` or `sorted`."""
        function, first = getattr(callee, "value", None), arguments[0] if arguments else None
        if function is super and isinstance(self._this, KnownObject):
            return KnownObject(self._this.cls, self._outer.get("__class__"))
        if function is type and isinstance(first, KnownObject):
            return attribute(first, "__class__")
        if function is globals:
            return Shared(SOMETHING, "globals()")
        if function is enumerate:
            return Each(KnownParts((None, looped_over(first))))
        if function is zip:
            return Each(KnownParts(tuple(map(looped_over, arguments))))
        if function is getattr and isinstance(first, KnownObject) and len(node.args) > 1:
            # As in getattr(self, "do_" + state): any method that has the written part in its name.
            parts = [part.value for part in ast.walk(node.args[1]) if isinstance(part, ast.Constant)]
            alike = [name for name in dir(first.cls) if all(str(each) in name for each in parts)]
            for name in parts if isinstance(node.args[1], ast.Constant) else alike:
                self._walker.call(attribute(first, str(name)))
        keeps_items = any(function is each for each in (list, tuple, sorted, reversed))
        return Each(looped_over(first)) if keeps_items else None


def _is_system(known: Known) -> bool:
    return isinstance(known, KnownObject) and issubclass(known.cls, BaseSystem)


def _subscribes(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr == "subscribe"
