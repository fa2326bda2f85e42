"""Native code that follows and changes the hierarchy's links for one entity. See `hierarchy_kernels`."""

import numpy as np

from cellengine.compiler.native.objects import DATA, SHAPE
from cellengine.compiler.native.raw_memory import peek, put
from cellengine.core.store.hierarchy_kernels import CHILD, NEXT, PARENT, PREVIOUS
from cellengine.core.store.native_structure import destroy


def _link(links: int, slot: int, which: int) -> int:
    if slot >= peek(peek(links, SHAPE), 0):
        return 0
    return int(peek(peek(links, DATA) + 16 * slot + 4 * which, 0, np.int32))


def _set_link(links: int, slot: int, which: int, other: int) -> None:
    put(peek(links, DATA) + 16 * slot + 4 * which, np.int32(other))


def is_unlinked(links: int, slot: int) -> bool:
    return not (_link(links, slot, PARENT) or _link(links, slot, CHILD))


def hang(links: int, slot: int, parent: int) -> None:
    """Make an entity that has no parent a child. The links must have a row for every slot."""
    after = _link(links, parent, CHILD)
    _set_link(links, slot, PARENT, parent)
    _set_link(links, slot, NEXT, after)
    _set_link(links, parent, CHILD, slot)
    if after:
        _set_link(links, after, PREVIOUS, slot)


def _unhang(links: int, slot: int, parent: int) -> None:
    after, before = _link(links, slot, NEXT), _link(links, slot, PREVIOUS)
    _set_link(links, before or parent, NEXT if before else CHILD, after)
    if after:
        _set_link(links, after, PREVIOUS, before)
    _set_link(links, slot, PARENT, 0)
    _set_link(links, slot, NEXT, 0)
    _set_link(links, slot, PREVIOUS, 0)


def next_below(links: int, root: int, slot: int) -> int:
    """The slot that follows this one in a walk of the root's tree, or 0."""
    if _link(links, slot, CHILD):
        return _link(links, slot, CHILD)
    while slot != root and not _link(links, slot, NEXT):
        slot = _link(links, slot, PARENT)
    return 0 if slot == root else _link(links, slot, NEXT)


def destroy_tree(change: int, links: int, root: int) -> None:
    """Remove a living entity and all that is below it, leaves first."""
    slot = root
    while slot:
        while _link(links, slot, CHILD):
            slot = _link(links, slot, CHILD)
        parent = _link(links, slot, PARENT)
        if parent:
            _unhang(links, slot, parent)
        destroy(change, slot)
        slot = 0 if slot == root else parent
