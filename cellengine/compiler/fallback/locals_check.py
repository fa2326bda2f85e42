"""Proves that code never reads a local variable before assigning it."""

import ast

from cellengine.core.parsing.python_source import stored_names


def assigns_before_use(statements: list[ast.stmt]) -> bool:
    """True only if that is certain. It gives up on constructs that are rare in an update."""
    local = stored_names(*statements)

    def safe(node: ast.AST | None, known: set[str]) -> bool:
        names = (part for part in ast.walk(node) if isinstance(part, ast.Name)) if node else ()
        return all(name.id in known for name in names if name.id in local and isinstance(name.ctx, ast.Load))

    def suite(nodes: list[ast.stmt], known: set[str]) -> set[str] | None:
        """What is certainly assigned afterwards, or None if a read is unsafe."""
        for node in nodes:
            after: list[set[str] | None]
            if isinstance(node, ast.If) and safe(node.test, known):
                after = [suite(node.body, known), suite(node.orelse, known)]
            elif isinstance(node, ast.While) and safe(node.test, known):
                after = [suite(node.body, known), suite(node.orelse, known), known]
            elif isinstance(node, ast.For) and safe(node.iter, known) and safe(node.target, known):
                after = [
                    suite(node.body, known | stored_names(node.target)),
                    suite(node.orelse, known),
                    known,
                ]
            elif isinstance(node, ast.Assign) and safe(node, known):
                after = [known | {name for target in node.targets for name in _bound(target)}]
            elif isinstance(node, ast.AugAssign) and safe(node, known) and _bound(node.target) <= known:
                after = [known]
            elif isinstance(node, ast.Return | ast.Raise | ast.Break | ast.Continue) and safe(node, known):
                after = [local]
            elif isinstance(node, ast.Expr | ast.Pass | ast.Assert) and safe(node, known):
                after = [known]
            else:
                return None
            branches = [names for names in after if names is not None]
            if len(branches) < len(after):
                return None
            known = set.intersection(*branches)
        return known

    return suite(statements, set()) is not None


def _bound(target: ast.expr) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return {name for part in target.elts for name in _bound(part)}
    return {target.id} if isinstance(target, ast.Name) else set()
