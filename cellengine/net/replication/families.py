"""The arrays that describe one send to the kernels: entities grouped into families, and their values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LISTED, PLACED, SCENERY, AVATAR, ALONE, PRIVATE, ICON = 1, 2, 4, 8, 16, 32, 64
"""Flags for each slot.

ALONE: a family of one, with no parent and no restriction on who receives it. PRIVATE: it has nothing that
anyone but its owner may see. ICON: it has cells that are copied from its prefab and nothing else, not even a
transform. An ICON with an owner becomes PRIVATE.
"""
VIEW, ALL, OWNER_ONLY, NOBODY, SCENE = range(5)
"""The codes of `net_scope.to`."""
SOMEWHERE, EVERYWHERE, STAGE = 1, 2, 3
"""The roles of a family's head.

SOMEWHERE is sent to clients whose view contains it, and EVERYWHERE to all. STAGE is sent to all, and each of
its children heads its own family.
"""

_Links = NDArray[np.int32]


class Families(NamedTuple):
    """Groups of entities that enter and leave a view together. Arrays are indexed by slot.

    A family is a `head` and the linked list of `member`s that follows it. `gate` is the nearest slot, the
    entity's own or an ancestor's, that restricts who receives it. `first_owned` is indexed by player.
    """

    ids: NDArray[np.int64]
    flags: NDArray[np.uint8]
    scope: NDArray[np.uint8]
    role: NDArray[np.uint8]
    channel: NDArray[np.uint32]
    priority: NDArray[np.float32]
    parent: _Links
    owner: _Links
    head: _Links
    member: _Links
    gate: _Links
    next_owned: _Links
    first_owned: _Links


class Values(NamedTuple):
    """The replicated values.

    `bits[lane, slot]` last changed in send number `stamps[slot, lane]`. `touched` is each slot's latest
    stamp.
    """

    bits: NDArray[np.int64]
    stamps: NDArray[np.int64]
    touched: NDArray[np.int64]
    blob: NDArray[np.uint8]
    bounds: NDArray[np.int64]
