"""A JSON or YAML file as it was written: scalars are still text, and everything knows its line."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from cellengine.core import limits
from cellengine.core.errors import error, show
from cellengine.core.parsing.names import normal


@dataclass(slots=True, eq=False)
class Scalar:
    """One value as it was written. What it means depends on the type that is wanted."""

    line: int
    text: str
    quoted: bool = False
    json: bool = False
    """Whether it is from a JSON file, where quotes alone decide between text and a number."""
    comment: str = ""
    """For an empty value: the `#word` in its place, which YAML took for a comment."""
    bare: bool = False
    """For an empty value: whether its key, in braces, had no colon after it."""

    @property
    def empty(self) -> bool:
        return not (self.text or self.quoted)

    @property
    def null(self) -> bool:
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(slots=True, eq=False)
class Items:
    """A list."""

    line: int
    items: list["Node"]


@dataclass(slots=True, eq=False)
class MappingNode:
    """A mapping. `lines` holds the line of each key."""

    line: int
    entries: dict[str, "Node"]
    lines: dict[str, int]
    has_duplicate: bool = False
    """Whether a key was written twice, so that its second value is missing here."""
    anchoring: set[str] | None = None
    """At the top of a YAML file: the keys whose values are anchored or hold anchors."""
    _unusual: dict[str, str] = field(default_factory=dict)

    def spelling(self, key: str) -> str | None:
        """The key as this mapping spells it, perhaps with its accents encoded differently, or None."""
        usual = normal(key)
        return usual if usual in self.entries else self._unusual.get(usual)

    def put(self, key: str, node: "Node", line: int) -> None:
        self.entries[key], self.lines[key] = node, line
        if (usual := normal(key)) != key:
            self._unusual[usual] = key

    def listing(self, *keys: str) -> "MappingNode":
        """A copy in which a single value under any of these keys is a list of one."""
        lone = {
            key: node for key in keys if isinstance(node := self.entries.get(key), Scalar) and not node.null
        }
        return replace(
            self, entries=self.entries | {key: Items(node.line, [node]) for key, node in lone.items()}
        )

    def without(self, keys: Container[str]) -> "MappingNode":
        return replace(self, entries={key: node for key, node in self.entries.items() if key not in keys})


Node = Scalar | Items | MappingNode


def is_null(node: Node) -> bool:
    """Whether `node` is `null`, `~` or nothing at all."""
    return isinstance(node, Scalar) and node.null


def describe(node: Node) -> str:
    """A node as a message quotes it."""
    if not isinstance(node, Scalar):
        return "a list" if isinstance(node, Items) else "a mapping"
    if node.empty:
        return "nothing"
    return node.text[:60] if node.json and not node.quoted else show(node.text)


def check_extent(depth: int, values: int, line: int) -> None:
    """Raises CellEngineError if a file, as far as it has been read, is too deep or holds too much."""
    if depth > limits.NESTING:
        raise error(
            f"lists and mappings are nested more than {limits.NESTING} deep, which is the limit",
            "Flatten them, or move the inner part of a prefab to a file of its own.",
            line=line,
        )
    if values > limits.FILE_VALUES:
        raise error(
            f"the file holds more than {limits.FILE_VALUES:,} values, which is the limit",
            "Split it into several files.",
            line=line,
        )
