"""Finds which variables may still be read at each point, so that only those are carried where paths join."""

import ast

Names = frozenset[str]


def _walrus_targets(node: ast.AST) -> Names:
    return frozenset(each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr))


def _replaced(node: ast.AST) -> Names:
    """The variables that a statement is sure to assign."""
    if isinstance(node, ast.Name | ast.FunctionDef):
        return frozenset((node.id if isinstance(node, ast.Name) else node.name,))
    if isinstance(node, ast.AnnAssign):
        return _replaced(node.target) if node.value else frozenset()
    parts = node.targets if isinstance(node, ast.Assign) else getattr(node, "elts", ())
    return frozenset().union(*map(_replaced, parts))


class Liveness:
    """`after` is by statement, and `at_head` by loop, for the start of each turn."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        self.assigned: dict[ast.stmt, Names] = {}
        """By loop, the variables that it assigns."""
        self._names: dict[ast.AST, tuple[Names, Names]] = {}
        self._suite(body, frozenset(), frozenset(), frozenset())

    def _read_and_assigned(self, node: ast.AST) -> tuple[Names, Names]:
        if node not in self._names:
            parts = list(ast.walk(node))
            names = [each for each in parts if isinstance(each, ast.Name)]
            read = {name.id for name in names if not isinstance(name.ctx, ast.Store)}
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                read.add(node.target.id)
            bare = isinstance(node, ast.AnnAssign) and node.value is None
            stored = (name.id for name in names if isinstance(name.ctx, ast.Store) and not bare)
            defined = [node.name] if isinstance(node, ast.FunctionDef) else []
            captured = (each.name for each in parts if isinstance(each, ast.MatchAs) and each.name)
            self._names[node] = frozenset(read), frozenset((*stored, *defined, *captured))
        return self._names[node]

    def _all_assigned(self, body: list[ast.stmt]) -> Names:
        found: Names = frozenset()
        for node in body:
            if isinstance(node, ast.If | ast.While | ast.For):
                found |= self._all_assigned(node.body + node.orelse)
                found |= self._read_and_assigned(node.target)[1] if isinstance(node, ast.For) else frozenset()
                found |= _walrus_targets(node.iter if isinstance(node, ast.For) else node.test)
            else:
                found |= self._read_and_assigned(node)[1]
        return found

    def _suite(self, body: list[ast.stmt], live: Names, on_break: Names, on_continue: Names) -> Names:
        """What is live before these statements, given what is after them."""
        for node in reversed(body):
            self.after[node] = live
            if isinstance(node, ast.If):
                arms = (self._suite(arm, live, on_break, on_continue) for arm in (node.body, node.orelse))
                live = self._read_and_assigned(node.test)[0].union(*arms)
            elif isinstance(node, ast.While | ast.For):
                live = self._loop(node, live, self._suite(node.orelse, live, on_break, on_continue))
            elif isinstance(node, ast.Match):
                arms = (self._suite(case.body, live, on_break, on_continue) for case in node.cases)
                live = live.union(self._read_and_assigned(node)[0], *arms)
            elif isinstance(node, ast.Try):  # Compiled code never gets to a handler.
                live = self._suite(node.body + node.orelse + node.finalbody, live, on_break, on_continue)
            elif isinstance(node, ast.Break | ast.Continue):
                live = on_break if isinstance(node, ast.Break) else on_continue
            else:
                read = self._read_and_assigned(node)[0]
                live = read if isinstance(node, ast.Return | ast.Raise) else live - _replaced(node) | read
        return live

    def _loop(self, node: ast.While | ast.For, after: Names, at_end: Names) -> Names:
        read, assigned = self._read_and_assigned(node.target if isinstance(node, ast.For) else node.test)
        if node not in self.assigned:
            self.assigned[node] = assigned | self._all_assigned(node.body)
        endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and node.test.value
        head = self.at_head.get(node, frozenset()) | read | (frozenset() if endless else at_end)
        for each in ast.walk(node.iter) if isinstance(node, ast.For) else ():
            if isinstance(each, ast.GeneratorExp):  # Its code runs before each turn.
                head |= self._read_and_assigned(each)[0]
        while (wider := head | self._suite(node.body, head, after, head) - assigned) != head:
            head = wider
        self.at_head[node] = head
        return head | self._read_and_assigned(node.iter)[0] if isinstance(node, ast.For) else head
