"""Reads a game's code to find which attributes it may change in place, so that the others need no copying.

Attributes and functions are told apart by name alone. From each use of an attribute, `Usage` follows the
value outwards through the expression, into variables and into the game's functions, and counts the subscripts
on the way. In `show(self.rows[0])` an unknown function gets what lies one subscript down: that may change a
list of lists, and cannot change a list of numbers. What cannot be followed counts as a change, which costs
only time.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from cellengine.core.attributes import known_calls as known
from cellengine.core.parsing.python_source import mangled, nodes_in

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_SETUP = ("__init__", "start")


class Reach(NamedTuple):
    """How many subscripts down code may first change something: in lists and dicts, and in an array."""

    container: float = math.inf
    array: float = math.inf

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(min(self.container, other.container), min(self.array, other.array))

    def __and__(self, other: "Reach") -> "Reach":
        """Combine two bounds that both hold, keeping the tighter one."""
        return Reach(max(self.container, other.container), max(self.array, other.array))

    def copied(self) -> "Reach":
        """The reach through a shallow copy: only the items of a list or dict can be changed, and nothing of
        an array.
        """
        return self.down(1, math.inf)

    def down(self, container: float, array: float) -> "Reach":
        return Reach(self.container + container, self.array + array)


UNTOUCHED, ALL = Reach(), Reach(0, 0)


class Usage:
    """How a game's code uses each attribute name. `systems` names the classes whose `self` is a system.
    `complete` is false if some source could not be read, and then every attribute may change.
    """

    def __init__(self, modules: Iterable[ast.Module], systems: Collection[str], *, complete: bool) -> None:
        self._systems, self._complete = systems, complete
        self._attributes: dict[str, list[ast.Attribute]] = defaultdict(list)
        self._functions: dict[str, list[ast.FunctionDef]] = defaultdict(list)
        self._variables: dict[tuple[ast.AST | None, str], list[ast.Name]] = defaultdict(list)
        self._texts: set[str] = set()
        self._reaches: dict[tuple[str, bool], Reach] = {}
        self._variable_reaches: dict[tuple[ast.AST | None, str, Reach, bool], Reach] = {}
        self._following: set[tuple[ast.AST | None, str]] = set()
        nodes = [node for module in modules for node in nodes_in(module)]
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        for node in nodes:
            if isinstance(node, ast.Attribute):
                for name in {node.attr, mangled(node.attr, self._class_around(node))}:
                    self._attributes[name].append(node)
            elif isinstance(node, ast.FunctionDef):
                self._functions[node.name].append(node)
            elif isinstance(node, ast.Name):
                self._variables[self._outermost(node), node.id].append(node)
            elif isinstance(node, ast.Call):
                self._texts.update(
                    str(each.value)
                    for each in node.args
                    if isinstance(each, ast.Constant) and "attr" in _called(node)
                )
        self.named = frozenset(self._attributes) | self._texts
        """Every name that the code uses as an attribute."""
        self._setup = self._setup_methods()
        self.open_classes = frozenset(filter(None, map(self._class_that_lets_self_out, nodes)))
        """The classes that use `self` without naming an attribute, as `getattr(self, name)` does."""
        self.makes_sets = any(
            isinstance(node, ast.Set | ast.SetComp)
            or _called(node) in known.SET_MAKERS
            or getattr(node, "id", "") == "set"
            for node in nodes
        )
        self.nests_sets = any(map(self._nests_set, nodes))
        """Whether a set may come to lie inside an attribute's value."""

    def reach(self, name: str, *, after_start: bool = True) -> Reach:
        """How deep the code may change an attribute in place. With `after_start`, changes during setup are
        ignored.
        """
        if (name, after_start) not in self._reaches:
            reach = ALL if name in self._texts or not self._complete else UNTOUCHED
            for node in self._attributes.get(name, ()):
                setup = after_start and self._method(node) in self._setup
                if isinstance(node.ctx, ast.Load):
                    reach |= self._follow(node, ALL, setup)
                elif isinstance(self._parents[node], ast.AugAssign) and not setup:
                    reach = ALL
            self._reaches[name, after_start] = reach
        return self._reaches[name, after_start]

    def is_read(self, name: str, *, after_start: bool = True) -> bool:
        nodes = self._attributes.get(name, ())
        return any(not after_start or self._method(node) not in self._setup for node in nodes)

    def assignments(self, name: str) -> int:
        """How many places assign or delete an attribute of this name."""
        stores = sum(not isinstance(node.ctx, ast.Load) for node in self._attributes.get(name, ()))
        return stores + (name in self._texts)

    def is_reached_through_its_class(self, name: str) -> bool:
        receivers = (ast.unparse(node.value) for node in self._attributes.get(name, ()))
        return any(each in (*self._systems, "cls", "type(self)", "self.__class__") for each in receivers)

    def _outermost(self, node: ast.AST) -> ast.AST | None:
        """The outermost function that contains a node, or None at module level."""
        found = None
        while node in self._parents:
            node = self._parents[node]
            found = node if isinstance(node, _Function) else found
        return found

    def _class_around(self, node: ast.AST) -> str:
        while node in self._parents and not isinstance(node, ast.ClassDef):
            node = self._parents[node]
        return getattr(node, "name", "")

    def _method(self, node: ast.AST) -> str | None:
        """The name of the system's method that a node is directly in."""
        while node in self._parents and not isinstance(node, _Function | ast.GeneratorExp):
            node = self._parents[node]
        owner = self._parents.get(node)
        return getattr(node, "name", None) if getattr(owner, "name", None) in self._systems else None

    def _setup_methods(self) -> set[str]:
        """`__init__`, `start`, and the methods that only those call."""
        setup = {name for name in self._functions if name in _SETUP or name in self._attributes}
        setup -= {"update", "update_all", *self._texts}
        while leaving := {
            name
            for name in setup
            for node in self._attributes.get(name, ())
            if name != "__init__"
            and (self._method(node) not in setup or getattr(self._parents[node], "func", None) is not node)
        } | {name for name in setup if name.startswith("on_")}:
            setup -= leaving
        return setup

    def _class_that_lets_self_out(self, node: ast.AST) -> str | None:
        if not (isinstance(node, ast.Name) and node.id == "self"):
            return None
        parent = self._parents[node]
        if isinstance(parent, ast.Attribute) and parent.attr != "__dict__":
            return None
        if isinstance(parent, ast.Call) and _called(parent) in ("type", "super", "hasattr", *self._functions):
            return None
        return getattr(self._parents.get(self._outermost(node) or node), "name", None)

    def _nests_set(self, node: ast.AST) -> bool:
        parent = self._parents.get(node)
        if isinstance(node, ast.Name) and node.id == "set" and isinstance(parent, ast.Call | ast.keyword):
            return node is not getattr(parent, "func", None) and _called(parent) != "isinstance"
        if isinstance(node, ast.Set | ast.SetComp) or (
            isinstance(node, ast.Call) and _called(node) in known.SET_MAKERS
        ):
            targets = getattr(parent, "targets", [getattr(parent, "target", None)])
            if self._method(node) and all(isinstance(target, ast.Attribute) for target in targets):
                return not all(ast.unparse(target.value) == "self" for target in targets)
            if isinstance(node, ast.Call) and _called(node) == "keys":
                return isinstance(parent, ast.BinOp)
            return self._outermost(node) is not None and self._follow(node, ALL, True).container == 0
        return False

    def _follow(self, node: ast.AST, at: Reach, setup: bool) -> Reach:
        """What the code around `node` may change. `node` evaluates to a part of the attribute, `at`
        subscripts down.

        With `setup`, the code runs only during setup, and changes that it makes directly do not count.
        """
        parent = self._parents[node]
        match parent:
            case ast.Subscript(value=value, slice=index) if value is node:
                if not isinstance(parent.ctx, ast.Load):
                    return UNTOUCHED if setup else ALL
                steps = index.elts if isinstance(index, ast.Tuple) else [index]
                taken = sum(not _keeps_axis(step) for step in steps)
                return self._follow(parent, at.down(taken == len(steps), taken), setup)
            case ast.Attribute(attr=name):
                call = self._parents[parent]
                if not isinstance(parent.ctx, ast.Load):
                    return UNTOUCHED if setup else ALL
                if isinstance(call, ast.Call) and call.func is parent:
                    return self._method_call(call, at, setup)
                own = self._as_self(
                    name, at, False
                )  # It may be a property, or a method that is called later.
                if name in known.SHAPE:
                    return own | at.copied()
                if known.is_container_member(name):  # A view, or a method.
                    return own | at
                return own | self._follow(parent, at.down(1, 0), setup)
            case ast.Call(func=function) if function is not node and isinstance(node, ast.expr):
                return self._argument(parent, node, at, setup)
            case ast.keyword(arg=None):
                return at.copied()
            case ast.keyword() if isinstance(call := self._parents[parent], ast.Call):
                return self._argument(call, parent, at, setup)
            case ast.IfExp(test=test) if test is not node:
                return self._follow(parent, at, setup)
            case ast.BoolOp():
                return self._follow(parent, at, setup)
            case ast.Subscript() | ast.Compare() | ast.UnaryOp() | ast.FormattedValue() | ast.Expr():
                return UNTOUCHED
            case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
                return UNTOUCHED
            case ast.BinOp() | ast.AugAssign() | ast.Starred():
                return at.copied()
            case ast.For(target=target) | ast.comprehension(target=target):
                return self._bind(target, at.down(1, 1), setup) if parent.iter is node else UNTOUCHED
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                return self._bind(target, at, setup)
        return at

    def _method_call(self, call: ast.Call, at: Reach, setup: bool) -> Reach:
        """What calling a method on the value may change. The name may be both a game method and a container
        method.
        """
        name = _called(call)
        own = self._as_self(name, at, setup)
        if self._methods(name) and not known.is_container_member(name):
            return own
        if name in known.CHANGES:
            return own | (ALL if not setup else at.copied() if name.startswith("pop") else UNTOUCHED)
        return own | self._known_call(call, at, setup, picks=True)

    def _argument(self, call: ast.Call, given: ast.expr | ast.keyword, at: Reach, setup: bool) -> Reach:
        name = _called(call)
        if name in self._functions:
            return self._pass(call, given, at, setup)
        if isinstance(given, ast.keyword):
            if given.arg in ("weights", "cum_weights", "p") and name in ("choice", "choices"):
                return UNTOUCHED
            return UNTOUCHED if name in (*known.ANSWERS, "add") and given.arg != "out" else at
        if name == "shuffle":
            return UNTOUCHED if setup else ALL
        if call.args.index(given) < known.numpy_inputs(ast.unparse(call.func)):
            return UNTOUCHED
        if name in known.PICKS and given is not call.args[0]:
            return at
        return self._known_call(call, at, setup, picks=len(call.args) == 1 and name != "get")

    def _known_call(self, call: ast.Call, at: Reach, setup: bool, *, picks: bool) -> Reach:
        """What a call listed in `known_calls` may change. For one in `PICKS`, `picks` says that it returns an
        item of the value, and not possibly the value itself.
        """
        name = _called(call)
        if any(each.arg == "copy" for each in call.keywords):
            return at
        if name in known.ANSWERS or ast.unparse(call.func).startswith("math."):
            return UNTOUCHED
        if name in known.COPIES:
            return at.copied() & self._follow(call, at, setup)
        if name in known.PICKS:
            picked = self._follow(call, at.down(1, 1) if picks else at, setup)
            return picked | at.down(1, 1) if call.keywords else picked
        if name in known.WRAPS:
            return self._follow(call, at.down(known.WRAPS[name], known.WRAPS[name]), setup)
        return at

    def _methods(self, name: str) -> list[ast.FunctionDef]:
        """The game's methods of this name, other than those of systems."""
        owners = {each: self._parents[each] for each in self._functions.get(name, ())}
        return [
            each
            for each, owner in owners.items()
            if isinstance(owner, ast.ClassDef) and owner.name not in self._systems
        ]

    def _as_self(self, name: str, at: Reach, setup: bool) -> Reach:
        """What the game's methods and properties of this name may do to their object."""
        reach = UNTOUCHED
        for method in self._methods(name):
            decorators = {ast.unparse(each) for each in method.decorator_list}
            if decorators in (set(), {"property"}) and (names := _parameters(method)):
                reach |= self._variable(self._outermost(method.body[0]), names[0], at, setup)
                if any(_called(each) == "super" for each in ast.walk(method)):
                    reach |= at
            elif decorators not in ({"staticmethod"}, {"classmethod"}, {f"{name}.setter"}):
                reach |= at
        return reach

    def _pass(self, call: ast.Call, given: ast.expr | ast.keyword, at: Reach, setup: bool) -> Reach:
        """What the game's functions of this name may do to an argument. For a method, `self` may or may not
        be passed, so both positions are followed.
        """
        reach = UNTOUCHED
        for function in self._functions[_called(call)]:
            names = _parameters(function)
            if isinstance(given, ast.keyword):
                chosen = [name for name in names if name == given.arg]
            else:
                position = call.args.index(given)
                chosen = names[position : position + 1 + isinstance(self._parents[function], ast.ClassDef)]
            unclear = function.decorator_list or function.args.vararg or _called(call) in known.CHANGES
            if unclear or not chosen or any(isinstance(each, ast.Starred) for each in call.args):
                return at
            for name in chosen:
                if name != "self":
                    reach |= self._variable(self._outermost(function.body[0]), name, at, setup)
        return reach

    def _bind(self, target: ast.AST, at: Reach, setup: bool) -> Reach:
        if isinstance(target, ast.Tuple | ast.List):
            reach = UNTOUCHED
            for part in target.elts:
                reach |= self._bind(part, at.down(1, 1), setup)
            return reach
        return (
            self._variable(self._outermost(target), target.id, at, setup)
            if isinstance(target, ast.Name)
            else at
        )

    def _variable(self, scope: ast.AST | None, name: str, at: Reach, setup: bool) -> Reach:
        if known_reach := self._variable_reaches.get((scope, name, at, setup)):
            return known_reach
        shared = scope is None or any(isinstance(each, ast.Global) for each in ast.walk(scope))
        if shared or (scope, name) in self._following:
            return at
        self._following.add((scope, name))
        reach = UNTOUCHED
        for node in self._variables[scope, name]:
            if isinstance(node.ctx, ast.Load):
                reach |= self._follow(node, at, setup and self._innermost(node) is scope)
            elif isinstance(self._parents[node], ast.AugAssign):
                reach |= at
        self._following.remove((scope, name))
        self._variable_reaches[scope, name, at, setup] = reach
        return reach

    def _innermost(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, _Function | ast.GeneratorExp):
            node = self._parents[node]
        return node


def _called(call: ast.AST) -> str:
    function = getattr(call, "func", None)
    return getattr(function, "id", None) or getattr(function, "attr", "")


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [each.arg for each in function.args.posonlyargs + function.args.args]


def _keeps_axis(step: ast.expr) -> bool:
    constant = isinstance(step, ast.Constant) and step.value in (None, ...)
    return constant or isinstance(step, ast.Slice) or getattr(step, "attr", "") == "newaxis"
