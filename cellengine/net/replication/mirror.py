"""A client's copy of the replicated state in wire form, and the reader that applies a packet's body to it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.networking.wire_types import malformed
from cellengine.compiler.native.function import warm_up
from cellengine.core.store.allocator import Ids
from cellengine.core.store.strings import Strings
from cellengine.net.replication import decode_kernels as kernels
from cellengine.net.replication.layout import JUMPED, TEXT, THE_OTHERS, THE_OWNER, YOURS, LaneLayout

MAX_VALUES = 2**25
"""The most lanes, over all entities, that a client will hold."""
_SPARE_TEXT = 256 * 1024


def look_up(keys: Ids, values: Ids, wanted: Ids) -> Ids:
    """The value for each wanted key, or 0 if it is missing. `keys` must be sorted."""
    if not len(keys):
        return np.zeros(np.shape(wanted), np.int64)
    places = np.searchsorted(keys, wanted)
    return np.where(keys.take(places, mode="clip") == wanted, values.take(places, mode="clip"), 0)


@dataclass(frozen=True)
class Mirror:
    """The state that the server last sent. It is never modified.

    Row 0 holds the resources, and the entities follow in order of network id. A text lane holds a code in
    `strings`, which only grows until it passes `most_text` and is compacted.
    """

    net_ids: Ids
    bits: NDArray[np.int64]
    strings: Strings
    next_id: int = 1
    most_text: int = _SPARE_TEXT

    @classmethod
    def empty(cls, layout: LaneLayout, next_id: int = 1) -> "Mirror":
        return cls(np.zeros(1, np.int64), np.zeros((1, layout.count), np.int64), Strings([""]), next_id)

    def tidied(self, layout: LaneLayout) -> "Mirror":
        """A copy without the unused texts, or this mirror if there are too few to be worth removing."""
        if self.strings.weight <= self.most_text:
            return self
        # Row 0 has no net_prefab, so the empty text is among them and keeps the code 0.
        used, codes = np.unique(self.bits[:, layout.texts], return_inverse=True)
        strings, bits = Strings(self.strings.texts[code] for code in used.tolist()), self.bits.copy()
        bits[:, layout.texts] = codes.reshape(len(bits), -1)
        return replace(self, bits=bits, strings=strings, most_text=2 * strings.weight + _SPARE_TEXT)


@dataclass(frozen=True)
class MirrorUpdate:
    """The result of reading a body. The new mirror has the old rows that are `kept`, then the new rows."""

    mirror: Mirror
    kept: NDArray[np.bool_]
    dirty: NDArray[np.bool_]
    """For each row and lane, whether it must be written to the client's world."""
    partial: bool


def _text_at(body: bytes, place: int) -> str:
    start, length = divmod(place, 65536)
    try:
        return body[start : start + length].decode()
    except UnicodeDecodeError:
        raise malformed("a text is not UTF-8") from None


class BodyReader:
    def __init__(self, layout: LaneLayout) -> None:
        warm_up(kernels.__name__)
        self._layout = layout
        self._parent = layout.lane("node.parent")
        self._node = layout.part("node").lanes.start
        self._is_flag = np.zeros(layout.count, np.bool_)
        self._is_flag[[YOURS, JUMPED, *(part.lanes.start for part in layout.parts)]] = True
        self._of_resource = np.zeros(layout.count, np.bool_)
        for part in layout.parts:
            self._of_resource[part.lanes] = part.cell.resource

    def _parse(self, body: bytes, held: int) -> tuple[Any, Any, list[int]]:
        tallies = np.zeros(5, np.int64)
        writes, deleted = np.empty((3, len(body)), np.int64), np.empty(len(body), np.int64)
        if fault := kernels.parse(
            np.frombuffer(body, np.uint8), self._layout.lanes, held, writes, deleted, tallies
        ):
            raise malformed(kernels.FAULTS[fault])
        return writes[:, : tallies[kernels.WRITES]], deleted[: tallies[kernels.DELETES]], tallies[2:].tolist()

    def read(self, old: Mirror, body: bytes) -> MirrorUpdate:
        """Apply a body to `old`.

        Raises WireError. The caller must still check that values fit their fields.
        """
        layout = self._layout
        (ranks, lanes, numbers), deleted, (creates, first_id, partial) = self._parse(body, len(old.bits))
        if 0 < first_id < old.next_id:
            raise malformed("it uses network ids again")
        base = Mirror.empty(layout, first_id) if first_id else old
        held = len(base.bits)
        if (held + creates - len(deleted)) * layout.count > MAX_VALUES:
            raise malformed(
                f"a client of this game can hold only {MAX_VALUES // layout.count - 1:,} entities"
            )
        if (self._of_resource[lanes] != (ranks == 0)).any():
            raise malformed("it mixes up resources and cells")
        if (numbers[self._is_flag[lanes]] > 1).any():
            raise malformed("a flag is neither 0 nor 1")

        net_ids = np.concatenate([base.net_ids, np.arange(base.next_id, base.next_id + creates)])
        bits = np.concatenate([base.bits, np.zeros((creates, layout.count), np.int64)])
        dirty = np.zeros(bits.shape, np.bool_)
        if (worded := layout.lanes.kind[lanes] == TEXT).any():
            numbers[worded] = [base.strings.code(_text_at(body, place)) for place in numbers[worded].tolist()]
        bits[ranks, lanes], dirty[ranks, lanes] = numbers, True
        if layout.lanes.audience[lanes].any() or dirty[:, YOURS].any():
            self._keep_to_audience(bits, dirty)
        references = layout.lanes.references
        if (bits[:, references] >= base.next_id + creates).any():
            raise malformed("a reference names an entity that was never created")
        dirty[held:, JUMPED + 1 :] = ~self._of_resource[JUMPED + 1 :]
        dirty[held:, YOURS], dirty[held:, JUMPED] = True, False

        kept = np.ones(len(bits), np.bool_)
        kept[deleted] = False
        if len(deleted):
            dirty[:, references] |= look_up(net_ids[deleted], deleted, bits[:, references]) > 0
            net_ids, bits, dirty = (each.compress(kept, axis=0) for each in (net_ids, bits, dirty))
        if dirty[:, [self._node, self._parent]].any():
            self._check_tree(net_ids, bits)
        kept = np.arange(len(old.bits)) == 0 if first_id else kept[:held]
        mirror = replace(base, net_ids=net_ids, bits=bits, next_id=base.next_id + creates)
        return MirrorUpdate(mirror.tidied(layout), kept, dirty, bool(partial))

    def _keep_to_audience(self, bits: NDArray[np.int64], dirty: NDArray[np.bool_]) -> None:
        """Check that each value is meant for this client, and clear those that a change of
        owner has hidden.
        """
        audience = self._layout.lanes.audience
        barred = audience == np.where(bits[:, YOURS], THE_OTHERS, THE_OWNER)[:, None]
        if (barred & dirty).any():
            raise malformed("a value is not meant for this client")
        bits[barred] = 0
        dirty[dirty[:, YOURS]] |= audience != 0

    def _check_tree(self, net_ids: Ids, bits: NDArray[np.int64]) -> None:
        above = look_up(net_ids, np.arange(len(net_ids)), bits[:, self._parent] * bits[:, self._node])
        for _ in range(len(above).bit_length() + 1):
            if not above.any():
                return
            above = above[above]
        raise malformed("an entity would be its own ancestor")
