"""What translating a system gives. Running it needs nothing more of the translator."""

from typing import Any, Literal, NamedTuple

from cellengine.compiler.systems.errors import HandBackSite, Unsupported
from cellengine.compiler.systems.layout import BlockLayout
from cellengine.compiler.systems.sources import LoopInput
from cellengine.core.schema.field import Field

RECORD_HEAD = 2


class Site(NamedTuple):
    """One call that changes structure. A spawn's record holds an index into the pool instead of an entity."""

    action: Literal["spawn", "despawn", "add", "remove", "emit"]
    prefab: str | None = None
    cells: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()
    own: bool = False
    """Whether it is known to be about the entity whose turn it is."""


class Translation(NamedTuple):
    """What is needed to run a system's machine code. `links` are native functions' global arrays."""

    code_key: str
    layout: BlockLayout
    inputs: tuple[LoopInput, ...]
    links: list[Any]
    sites: tuple[Site, ...]
    record_width: int
    uses_undo: bool
    has_loops: bool
    hand_back_sites: tuple[HandBackSite, ...]
    missing: frozenset[HandBackSite]
    """Each use of something that did not exist yet, with no cause."""
    unlogged: tuple[tuple[str, str], ...]
    columns: tuple[tuple[str, str], ...]
    salt: int
    saving: float
    """About how much longer Python takes over one entity, as a share of what a hand-back costs."""


class OnlyPython(Unsupported):
    """No path gets through `update` while `inputs` stay as they are. `sites` are outside the subset."""

    def __init__(self, sites: tuple[HandBackSite, ...], inputs: tuple[LoopInput, ...]) -> None:
        super().__init__("for every entity it raises, or needs a value that only Python has")
        self.sites, self.inputs = sites, inputs
        if sites:
            self.file, self.line, self.cause, _ = sites[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnlyPython, (self.sites, self.inputs)
