"""Parses the body of a packet, which may be malformed. Each read is checked against the body's end."""

from typing import Any

import numpy as np

from cellengine.addons.networking.wire_types import TEXT_BYTES
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d, i64_2d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.net.replication.layout import (
    CONTROL,
    CREATE,
    CREATE_ALIKE,
    DELETE,
    NUMBER,
    PARTIAL,
    RESET,
    SINGLE,
    TEXT,
    UPDATE,
    Lanes,
)

FAULTS = (
    "",
    "it ends too soon, or has a number of more than 8 bytes",
    "a record names an entity that the client does not hold",
    "a record names a lane that the game does not have",
    "a record is out of place",
    "a text is too long",
)
_SHORT, _NO_ENTITY, _NO_LANE, _MISPLACED, _LONG = range(1, 6)
WRITES, DELETES, CREATES, FIRST_ID, IS_PARTIAL = range(5)
"""The tallies. FIRST_ID is 0 unless the body is a reset."""


def _read_varint(data: Array, at: int) -> tuple[int, int]:
    """A varint and where it ends; or -1, and the end of the data."""
    number = 0
    for index in range(min(8, len(data) - at)):
        byte = int(data[at + index])
        number |= (byte & 127) << 7 * index
        if byte < 128:
            return number, at + index + 1
    return -1, len(data)


@kernel(checked=True)
def parse(data: u8_1d, lanes: Lanes, held: int, writes: i64_2d, deleted: i64_1d, tallies: i64_1d) -> int:
    """List the rank, lane and bits of each value, and the ranks deleted. Returns an index into FAULTS.

    `writes` and `deleted` have room for as many as `data` has bytes, since each takes at least one.
    A text's bits are where it starts in `data`, times 65536, plus its length.
    """
    kind, width = lanes.kind, lanes.width
    total, codes = len(kind), len(kind) + SINGLE
    listed = np.empty(total, np.int64)
    at, cursor, count = 0, 0, -1
    while at < len(data):
        first = at == 0
        head, at = _read_varint(data, at)
        if head < 0:
            return _SHORT
        gap, code = head // codes, head % codes
        if code == CONTROL:
            if gap == RESET and first:
                held = 1
                tallies[FIRST_ID], at = _read_varint(data, at)
                if tallies[FIRST_ID] <= 0:
                    return _SHORT
            elif gap == PARTIAL and at == len(data):
                tallies[IS_PARTIAL] = 1
            else:
                return _MISPLACED
            continue
        if code in (CREATE, CREATE_ALIKE):
            if gap:
                return _MISPLACED
            rank = held + tallies[CREATES]
            tallies[CREATES] += 1
        else:
            rank = cursor + gap
            if rank >= held or (code == DELETE and not rank):
                return _NO_ENTITY
        cursor = rank + 1
        if code == DELETE:
            deleted[tallies[DELETES]] = rank
            tallies[DELETES] += 1
            continue
        if code in (UPDATE, CREATE):
            count, at = _read_varint(data, at)
            if not 0 <= count <= total:
                return _SHORT if count < 0 else _NO_LANE
            for index in range(count):
                skipped, at = _read_varint(data, at)
                listed[index] = skipped + (listed[index - 1] + 1 if index else 0)
                if skipped < 0 or listed[index] >= total:
                    return _SHORT if skipped < 0 else _NO_LANE
        elif code < SINGLE and count < 0:
            return _MISPLACED
        for index in range(1 if code >= SINGLE else count):
            lane = code - SINGLE if code >= SINGLE else listed[index]
            if kind[lane] == NUMBER:
                if width[lane] > len(data) - at:
                    return _SHORT
                bits: Any = 0
                for byte in range(width[lane]):
                    bits |= np.int64(data[at + byte]) << 8 * byte
                at += width[lane]
            else:
                bits, at = _read_varint(data, at)
                if bits < 0:
                    return _SHORT
                if kind[lane] == TEXT:
                    if bits > min(TEXT_BYTES, len(data) - at):
                        return _LONG if bits > TEXT_BYTES else _SHORT
                    bits, at = at << 16 | bits, at + bits
            row = tallies[WRITES]
            writes[0, row], writes[1, row], writes[2, row] = rank, lane, bits
            tallies[WRITES] += 1
    return 0
