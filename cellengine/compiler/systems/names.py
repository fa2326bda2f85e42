"""Python's scopes: which function a name belongs to, for nested functions and comprehensions too."""

import ast
from collections.abc import Hashable
from functools import cached_property, lru_cache
from types import FunctionType

from cellengine.compiler.native.liveness import Liveness
from cellengine.compiler.systems.kinds import Keyed, Kind, Outside
from cellengine.core.parsing.python_source import FunctionNode, nodes_in

CallChain = tuple[Hashable, ...]
"""Each call that was inlined on the way to some code, and then its function. It tells copies apart."""
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


class Declared:
    """What a function's own text says about its names."""

    def __init__(self, node: FunctionNode) -> None:
        self.statements: list[ast.stmt] = (
            node.body
            if isinstance(node, ast.FunctionDef)
            else [ast.copy_location(ast.Return(node.body), node)]
        )
        self.locals = {each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)}
        self.globals: set[str] = set()
        self.captured: set[str] = set()
        """The names that nested functions mention."""
        self.shared: set[str] = set()
        """The names that nested functions and comprehensions may assign."""
        self.is_generator = False
        outer, waiting = set[str](), list[ast.AST](self.statements)
        while waiting:
            each = waiting.pop()
            if isinstance(each, ast.Name):
                if not isinstance(each.ctx, ast.Load):
                    self.locals.add(each.id)
                continue
            if isinstance(each, ast.Global | ast.Nonlocal):
                (self.globals if isinstance(each, ast.Global) else outer).update(each.names)
            elif isinstance(each, ast.alias):
                self.locals.add(each.asname or each.name.partition(".")[0])
            elif isinstance(name := getattr(each, "name", None) or getattr(each, "rest", None), str):
                self.locals.add(name)
            self.is_generator |= isinstance(each, ast.Yield | ast.YieldFrom)
            if isinstance(each, FunctionNode | Comprehension):
                self._nested(each)
            else:
                waiting += ast.iter_child_nodes(each)
        self.locals -= outer | self.globals

    def _nested(self, node: ast.AST) -> None:
        for each in nodes_in(node):
            if isinstance(each, ast.Name) and isinstance(node, FunctionNode):
                self.captured.add(each.id)
            elif isinstance(each, ast.Nonlocal):
                self.shared.update(each.names)
            elif isinstance(each, ast.NamedExpr) and isinstance(node, Comprehension):
                self.shared.add(each.target.id)
                self.locals.add(each.target.id)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.statements)


declared = lru_cache(maxsize=1024)(Declared)


class Namespace:
    """One copy of a function. Its variables are those of the `Body` that start with `prefix`.

    `source` gives `function`, which is the outermost one around `node`, and has its globals.
    """

    def __init__(
        self,
        source: Outside,
        function: FunctionType,
        node: FunctionNode,
        parent: "Namespace | None",
        calls: CallChain,
        number: int,
    ) -> None:
        self.source, self.function, self.node, self.parent, self.calls = source, function, node, parent, calls
        self.declared, self.prefix = declared(node), f"{number}:"
        self.prefixes: frozenset[str] = frozenset((self.prefix, *(parent.prefixes if parent else ())))
        module = function.__module__ or ""
        self.is_blamed = not number or not module.startswith("cellengine.")
        """The line to blame for a hand-back is the game's call, not one inside the engine."""
        self.is_library = module.startswith(__package__)

    def variable(self, name: str) -> str | None:
        """The name in `Body.variables`, unless it is a global or the like."""
        if name in self.declared.locals:
            return self.prefix + name
        return self.parent.variable(name) if self.parent and name not in self.declared.globals else None


class Closure(Keyed):
    """A nested function or a lambda. Its parts are those of its parameters' defaults."""

    def __init__(self, node: FunctionNode, parent: Namespace, defaults: Kind) -> None:
        self.node, self.parent, self.defaults = node, parent, defaults

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.defaults,)

    @property
    def noun(self) -> str:
        return getattr(self.node, "name", "a lambda")

    @property
    def depends(self) -> frozenset[str]:
        return self.parent.prefixes | self.defaults.depends


@lru_cache(maxsize=1024)
def generator_function(node: Comprehension) -> ast.FunctionDef:
    """The generator that a comprehension stands for. Its parameter is the first thing that it goes over."""
    item = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
    inner: ast.stmt = ast.Expr(ast.Yield(item))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            inner = ast.If(condition, [inner], [])
        over = ast.Name(".0", ast.Load()) if clause is node.generators[0] else clause.iter
        inner = ast.For(clause.target, over, [inner], [], None)
    outer = [each.target.id for each in nodes_in(node) if isinstance(each, ast.NamedExpr)]
    function: ast.FunctionDef = ast.parse("def comprehension(first): pass").body[0]  # type: ignore[assignment]
    function.args.args[0].arg, function.body = ".0", [ast.Nonlocal(outer), inner]
    return ast.fix_missing_locations(ast.copy_location(function, node))
