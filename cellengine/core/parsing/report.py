"""Collects the problems of one file, so that reading can go on past each."""

import difflib
import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem, show, suggest
from cellengine.core.parsing.scalars import lost_color
from cellengine.core.parsing.tree import Items, MappingNode, Node, describe, is_null

_COMPARISONS = 50_000
_SPACE = 'Put a space after "{}:".'


@dataclass(eq=False)
class Report:
    """One file's problems, added to lists that all of a game's files share. Each is listed only once."""

    file: str
    problems: list[Problem]
    warnings: list[Problem] = field(default_factory=list)
    count: int = 0
    _seen: set[Problem] = field(default_factory=set)

    @property
    def full(self) -> bool:
        return self.count > limits.FILE_PROBLEMS

    def add(self, line: int | None, cause: str, fix: str = "", field: str | None = None) -> None:
        self.count += 1
        if self.full:
            cause, fix = f"the file has more than {limits.FILE_PROBLEMS:,} problems", "The rest are left out."
            line = field = None
        self._list(self.problems, Problem(cause, fix, self.file, line, field))

    def warn(self, line: int | None, cause: str, fix: str = "", field: str | None = None) -> None:
        self._list(self.warnings, Problem(cause, fix, self.file, line, field))

    def _list(self, listed: list[Problem], problem: Problem) -> None:
        if problem not in self._seen:
            self._seen.add(problem)
            listed.append(problem)

    def absorb(self, failure: CellEngineError, line: int | None = None, field: str | None = None) -> None:
        """Add an error's problems, with this line and field where they have none."""
        for problem in failure.problems:
            self.add(problem.line or line, problem.cause, problem.fix, field or problem.field)

    @contextmanager
    def catching(self, line: int | None = None, field: str | None = None) -> Iterator[None]:
        """`absorb` a CellEngineError from the block."""
        try:
            yield
        except CellEngineError as failure:
            self.absorb(failure, line, field)

    def suggest(self, name: str, known: Collection[str], plural: str) -> str:
        """The fix to show for an unknown name, such as "Did you mean ...?"."""
        if self.full:
            return ""
        if glued := re.match(r"(\w{1,60}):\S", name):
            return _SPACE.format(glued[1])
        # Comparing each of many mistakes with each of many names would take quadratic time.
        affordable = (len(self.problems) + 1) * len(known) <= _COMPARISONS
        return suggest(name, known if affordable else itertools.islice(known, 21), plural)

    def table(self, node: Node | None, example: str, field: str | None = None) -> MappingNode:
        """`node` as a mapping. Null gives an empty mapping. Anything else is reported, and also gives an
        empty one.
        """
        if isinstance(node, MappingNode):
            return node
        self._require_nothing(node, "a mapping", example, field)
        return MappingNode(node.line if node else 1, {}, {})

    def items(self, node: Node | None, example: str, field: str | None = None) -> list[Node]:
        """Like `table`, for a list."""
        if isinstance(node, Items):
            return node.items
        self._require_nothing(node, "a list", example, field)
        return []

    def _require_nothing(self, node: Node | None, wanted: str, example: str, field: str | None) -> None:
        if node is not None and not is_null(node):
            self.add(node.line, f"expected {wanted}, but found {describe(node)}", f"Write {example}.", field)
        if node is not None and (color := lost_color(node)):
            fix = f"Write {example}, with any colour in quotes. If it is a comment, put a space after the #."
            self.add(
                node.line, f"YAML reads the unquoted {color} as a comment, so there is no value", fix, field
            )

    def unknown_key(
        self,
        table: MappingNode,
        key: str,
        known: Collection[str],
        field: str | None = None,
        noun: str = "key",
    ) -> None:
        fix = self.suggest(key, known, f"{noun}s")
        if table.anchoring is not None and (key in table.anchoring or not _is_near(key, known)):
            fix += ' A top-level key that starts with "x-" is ignored.'
        self.add(table.lines[key], f"{noun} {show(key)} is unknown", fix, field)

    def require(
        self,
        table: MappingNode,
        key: str,
        known: Collection[str],
        cause: str,
        fix: str,
        field: str | None = None,
    ) -> None:
        """Report a missing key, unless it is there misspelt, which has been reported already."""
        if key not in table.entries and key not in self.misspelt(table, known):
            self.add(table.line, cause, fix, field)

    def misspelt(self, table: MappingNode, known: Collection[str]) -> set[str]:
        """The known keys that the table's unknown ones were probably meant to be."""
        fixes = {self.suggest(other, known, "keys") for other in table.entries if other not in known}
        return {key for key in known if not fixes.isdisjoint((_SPACE.format(key), f'Did you mean "{key}"?'))}

    def duplicate_key(self, table: MappingNode, key: str, line: int) -> None:
        table.has_duplicate = True
        self.add(
            line,
            f"duplicate key {show(key)}: it is already on line {table.lines[key]}",
            "Remove or rename one of the two.",
        )


def without_anchor_holders(table: MappingNode, known: Collection[str]) -> MappingNode:
    """Leaves out the unknown top-level keys that hold anchors, unless they look like a misspelling."""
    if not table.anchoring:
        return table
    absent = [key for key in known if key not in table.entries]
    return table.without({key for key in table.anchoring if key not in known and not _is_near(key, absent)})


def _is_near(key: str, known: Collection[str]) -> bool:
    return bool(difflib.get_close_matches(key[:100].casefold(), known, cutoff=0.75))
