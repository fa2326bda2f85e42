"""Counts a tick as failed if it takes a value out of its wire type."""

import numpy as np

from cellengine.addons.networking.wire_types import WireField
from cellengine.core.store.allocator import Ids
from cellengine.net.replication.interest import Misfits
from cellengine.net.replication.sender import Sender


class WireCheck:
    """Finds values that newly overflow their wire types.

    An excused value stays excused until it fits again. Meanwhile clients get the nearest value that fits.
    """

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._excused: dict[WireField, Ids] = {}

    def check(self, *, texts: bool) -> Misfits:
        return self._sender.misfits(self._excused, texts=texts)

    def excuse(self, misfits: Misfits) -> None:
        for wire, ids in misfits.ids.items():
            self._excused[wire] = np.union1d(ids, self._excused.get(wire, ids))

    def accept(self, misfits: Misfits) -> None:
        """Excuse exactly the misfits of a tick that has been accepted."""
        self._excused = misfits.ids
