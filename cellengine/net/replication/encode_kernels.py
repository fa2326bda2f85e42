"""Writes every client's body in one pass. It changes nothing that it is given but its outputs."""

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i32_1d, i64_1d, i64_2d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.net.replication.families import EVERYWHERE, LISTED, PRIVATE, STAGE, Families, Values
from cellengine.net.replication.interest_kernels import want
from cellengine.net.replication.layout import CONTROL, PARTIAL, RESET, SINGLE, Lanes
from cellengine.net.replication.record_kernels import (
    ClientScratch,
    ClientSend,
    copy_entries,
    put_varint,
    varint_size,
    write_records,
)
from cellengine.net.replication.seats import (
    ACCESS,
    BUDGET,
    END,
    ENTITY,
    NET_ID,
    NEXT_ID,
    OWED,
    PLAYER,
    PUBLIC,
    RESETTING,
    SINCE,
    SKIPPED,
    START,
    SYNCED,
)

DONE, NEEDS_BYTES, NEEDS_ENTRIES = range(3)
_ALWAYS = 2**62


def _apply_budget(
    families: Families, scratch: ClientScratch, mark: int, now: int, slots: Array, left: int
) -> bool:
    """Defer the families that do not fit in `left` bytes, if any. Those that have waited longest go first.

    One always goes, however large, so that nothing starves.
    """
    wanted, deferred, _, since, cost, urgent = scratch
    heads, costs = np.empty(len(slots), np.int64), np.empty(len(slots), np.int64)
    claims = np.empty(len(slots))
    count = 0
    for head in slots:
        if families.head[head] != head:
            continue
        total, waited, exempt, slot = 0, 0, head == 0 or families.role[head] == STAGE, head
        while True:
            if wanted[slot] == mark:
                total, exempt = total + cost[slot], exempt or urgent[slot] != 0
                waited = max(waited, now - since[slot] if since[slot] else 0)
            slot = families.member[slot]
            if not slot:
                break
        if exempt:
            left -= total
        elif total:
            heads[count], costs[count] = head, total
            claims[count] = -(waited + 1.0) * max(0.001, float(families.priority[head]))
            count += 1
    partial = False
    for turn, index in enumerate(np.argsort(claims[:count], kind="stable")):
        if turn == 0 or costs[index] <= left:
            left -= costs[index]
        else:
            deferred[heads[index]], partial = mark, True
    return partial


def _last_changes(lanes: Lanes, families: Families, values: Values) -> Array:
    """For each slot, the number of the last send in which its entity changed.

    It is _ALWAYS for an entity that is owned, is private or refers to others, whose record depends on the
    client too.
    """
    owner, flags = families.owner, families.flags
    latest = values.touched[: len(owner)].copy()
    for slot in range(len(owner)):
        latest[slot] = _ALWAYS if (owner[slot] >= 0) | (flags[slot] & PRIVATE != 0) else latest[slot]
    for lane in lanes.references:
        targets = values.bits[lane]
        for slot in range(len(owner)):
            latest[slot] = _ALWAYS if targets[slot] else latest[slot]
    return latest


@kernel(thorough=True)
def encode(
    lanes: Lanes,
    families: Families,
    values: Values,
    now: int,
    seats: i64_2d,
    channels: i64_2d,
    entries: i64_2d,
    seen: i32_1d,
    seen_ends: i64_1d,
    new: i64_2d,
    out: u8_1d,
    ends: i64_1d,
) -> int:
    """Write each body up to its `ends`, and the `new` entries. `seats` is a copy, and is updated."""
    ids, size, codes = families.ids, len(families.ids), len(lanes.kind) + SINGLE
    marks, deferred, known = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    net_id, since, cost = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    urgent, latest = np.empty(size, np.bool_), _last_changes(lanes, families, values)
    scratch = ClientScratch(marks, deferred, net_id, since, cost, urgent)
    slots, owed, heads = np.zeros(size, np.int32), np.empty(size, np.int32), np.empty(2 * size, np.int32)
    busy = np.empty(size, np.int64)
    common = 0
    role, flags = families.role, families.flags
    for slot in range(size):
        if role[slot] == EVERYWHERE or (role[slot] == STAGE and flags[slot] & LISTED):
            heads[common], common = slot, common + 1
    nothing = np.zeros((1, entries.shape[1]), np.int64)
    at = kept = 0
    for client in range(len(seats)):
        seat, mark = seats[client], client + 1
        old = entries[seat[START] : seat[END]] if seat[END] > seat[START] else nothing
        if seat[SKIPPED]:
            if kept + len(old) > len(new):
                return NEEDS_ENTRIES
            copy_entries(old, 0, len(old), new, kept)
            seat[START], seat[END], kept, ends[client] = kept, kept + len(old), kept + len(old), at
            continue

        player, own = seat[PLAYER], common
        slot = families.first_owned[player] if player >= 0 else 0
        while slot:
            if families.head[slot] and known[families.head[slot]] != -mark:
                heads[own], known[families.head[slot]], own = families.head[slot], -mark, own + 1
            slot = families.next_owned[slot]
        marks[0] = mark
        count = want(families, heads[:own], player, channels[client], marks, mark, slots, 1)
        in_view = seen[seen_ends[client - 1] if client else 0 : seen_ends[client]]
        count = want(families, in_view, player, channels[client], marks, mark, slots, count)
        if kept + count > len(new):
            return NEEDS_ENTRIES

        holds = owes = busies = found = 0
        budgeted = seat[BUDGET] >= 0
        for rank in range(len(old)):
            entity, synced = old[rank, ENTITY], old[rank, SYNCED]
            slot = entity & SLOT_MASK
            stays = marks[slot] == mark and ids[slot] == entity
            if stays:
                known[slot], net_id[slot], found = mark, old[rank, NET_ID], found + 1
                if budgeted:
                    since[slot], cost[slot], urgent[slot] = old[rank, SINCE], 0, False
            if synced != OWED:
                changed = (latest[slot] > synced) | (old[rank, ACCESS] != PUBLIC) | (old[rank, SINCE] != 0)
                busy[busies] = rank
                holds, busies = holds + 1, busies + (changed | (not stays))
            elif stays:
                owed[owes], owes = slot, owes + 1
        for slot in slots[: count if found < count else 0]:
            if known[slot] != mark:
                owed[owes], since[slot], owes = slot, 0, owes + 1
        task = ClientSend(mark, now, player, seat[NEXT_ID], old[:holds], busy[:busies], owed[:owes])

        if at + 64 > len(out):
            return NEEDS_BYTES
        begin = at
        if seat[RESETTING]:
            at = put_varint(out, put_varint(out, at, RESET * codes + CONTROL), seat[NEXT_ID])
        # The first attempt writes everything. If that is over budget, it has measured each record.
        for attempt in range(2):
            end, written, next_id, deleting = write_records(
                lanes, families, values, scratch, task, new[kept:], out, at
            )
            if end < 0:
                return NEEDS_BYTES
            if attempt:
                end = put_varint(out, end, PARTIAL * codes + CONTROL)
            elif 0 <= seat[BUDGET] < end - begin:
                left = seat[BUDGET] - (at - begin) - deleting - varint_size(PARTIAL * codes + CONTROL)
                if _apply_budget(families, scratch, mark, now, slots[:count], left):
                    continue
            break
        seat[START], seat[END], seat[NEXT_ID], seat[RESETTING] = kept, kept + written, next_id, 0
        at, kept, ends[client] = end, kept + written, end
    return DONE
