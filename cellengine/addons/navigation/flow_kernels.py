"""Flow fields: Dijkstra's search from the goals, which goes only as far as it has been asked about.

The most recently used fields are kept. Each depends only on its key, so eviction never changes a result.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from cellengine.addons.navigation.route_kernels import ACROSS, DOWN, KIND, can_step, step_costs
from cellengine.addons.navigation.terrain import REVISION, Terrain, mixed, tile_of
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.declared import f64_1d, f64_2d, i32_2d, i64_1d, i64_2d, u8_2d
from cellengine.compiler.native.function import kernel
from cellengine.core import limits

_ARRIVED = 9
_BYTES_A_TILE = 13
_KEY, _USED, _LOW, _HIGH, _VISITED = range(5)
_HEADS, _TAILS, _SEARCHING, _LATEST, _CLOCK = 0, 3, 6, 7, 8
_BATCH = 64
"""The fewest tiles that a search visits once it is taken up."""


class Flows(NamedTuple):
    """The kept fields, a row each, and the queues of the one search that can be taken up where it stopped."""

    terrain: Terrain
    ways: u8_2d
    """For each tile, its path's first step plus 1, or _ARRIVED; or 0 while no path to it is known."""
    lengths: f64_2d
    goals: i32_2d
    reaches: f64_1d
    """Paths up to this length are final."""
    entries: i64_2d
    """The key, when it was last used, the range of tiles that it has touched, and how many it has visited."""
    queues: i32_2d
    keys: f64_2d
    words: i64_1d


class Flow(NamedTuple):
    """One field. `goals` has a row of x and one of y, and `allowed` a bit for each step."""

    flows: Flows
    goals: f64_2d
    allowed: int
    key: int


def new_flows(terrain: Terrain, old: Flows | None) -> Flows:
    """The `old` fields serve if the grid has only moved. Memory is taken as searches reach it."""
    if old and old.terrain.padded is terrain.padded and old.terrain.place[2:] == terrain.place[2:]:
        return old._replace(terrain=terrain)
    size = terrain.padded.size
    count = min(max(limits.FLOW_BYTES // (_BYTES_A_TILE * size), 1), limits.FLOW_FIELDS)
    return Flows(
        terrain,
        np.zeros((count, size), np.uint8),
        np.empty((count, size)),
        np.empty((count, size), np.int32),
        np.zeros(count),
        np.zeros((count, 5), np.int64),
        np.empty((3, size + 1), np.int32),
        np.empty((3, size + 1)),
        np.zeros(9, np.int64),
    )


@kernel
def flow_key(terrain: Terrain, goals: f64_2d, allowed: int) -> int:
    key = allowed
    for i in range(goals.shape[1]):
        key = mixed(key, tile_of(terrain, goals[0, i], goals[1, i]))
    return key


def _choose(flows: Flows, key: int) -> int:
    """The row that has a key, or else the least recently used, which then gets it."""
    entries, row = flows.entries, 0
    for each in range(len(entries)):
        if entries[each, _KEY] == key:
            row = each
            break
        if entries[each, _USED] < entries[row, _USED]:
            row = each
    if entries[row, _KEY] != key:
        entries[row, _KEY], entries[row, _VISITED], flows.reaches[row] = key, 0, -1.0
    flows.words[_LATEST] = row
    flows.words[_CLOCK] += 1
    entries[row, _USED] = flows.words[_CLOCK]
    return row


def _begin(flow: Flow, row: int) -> None:
    flows, count = flow.flows, 0
    way, entry = flows.ways[row], flows.entries[row]
    way[entry[_LOW] : entry[_HIGH]] = 0
    entry[_LOW], entry[_HIGH], entry[_VISITED] = len(way), 0, 0
    for i in range(flow.goals.shape[1]):
        tile = tile_of(flows.terrain, flow.goals[0, i], flow.goals[1, i])
        if tile and not way[tile]:
            flows.lengths[row, tile], way[tile], flows.goals[row, tile] = 0.0, _ARRIVED, i
            flows.queues[0, count], flows.keys[0, count] = tile, 0.0
            entry[_LOW], entry[_HIGH] = min(entry[_LOW], tile), max(entry[_HIGH], tile + 1)
            count += 1
    flows.words[:_SEARCHING] = 0
    flows.words[_TAILS], flows.words[_SEARCHING] = count, row


def _search(flow: Flow, row: int, wanted: int) -> None:
    """Go on until a tile's path is final. A solid tile is reached but, unless a goal, never left.

    Steps have only three lengths, and a plain queue for each stays sorted by itself, so no heap is needed.
    """
    flows, entry = flow.flows, flow.flows.entries[row]
    least = entry[_VISITED] * 5 // 4 + _BATCH
    if flows.reaches[row] < 0 or flows.words[_SEARCHING] != row:
        least *= 4 if entry[_VISITED] else 1  # So that fields which take turns start afresh only a few times.
        _begin(flow, row)
    solid, width, costs = (
        flows.terrain.padded.ravel(),
        flows.terrain.padded.shape[1],
        step_costs(flows.terrain),
    )
    way, length, goal, queues, keys = (
        flows.ways[row],
        flows.lengths[row],
        flows.goals[row],
        flows.queues,
        flows.keys,
    )
    heads, tails, low, high = flows.words[_HEADS:], flows.words[_TAILS:], entry[_LOW], entry[_HIGH]
    visited, allowed = entry[_VISITED], flow.allowed
    while True:
        best, here = -1, np.inf
        for kind in range(3):
            if heads[kind] < tails[kind] and keys[kind, heads[kind]] < here:
                best, here = kind, keys[kind, heads[kind]]
        if best < 0 or (visited >= least and way[wanted] and length[wanted] <= here):
            entry[_LOW], entry[_HIGH], entry[_VISITED], flows.reaches[row] = low, high, visited, here
            return
        tile = queues[best, heads[best]]
        heads[best] += 1
        if here > length[tile]:
            continue
        visited, low, high = visited + 1, min(low, tile - width - 1), max(high, tile + width + 2)
        source = goal[tile]
        for step in range(8):
            to, kind = tile + DOWN[step] * width + ACROSS[step], KIND[step]
            there = here + costs[kind]
            if (
                (way[to] == 0) | (there < length[to])
                and allowed >> step & 1
                and can_step(solid, width, tile, step)
            ):
                is_open, tail = not solid[to], tails[kind]
                length[to], way[to], goal[to] = there, (step ^ 1) + 1, source
                if is_open:
                    queues[kind, tail], keys[kind, tail], tails[kind] = to, there, tail + 1


@kernel(inline=False)
def _reach(flow: Flow, key: int, tile: int) -> int:
    flows = flow.flows
    row = flows.words[_LATEST] if flows.entries[flows.words[_LATEST], _KEY] == key else _choose(flows, key)
    if not _is_final(flows, row, tile):
        _search(flow, row, tile)
    return int(row)


def _is_final(flows: Flows, row: int, tile: int) -> bool:
    reach = flows.reaches[row]
    return bool(reach == np.inf or (flows.ways[row, tile] and flows.lengths[row, tile] <= reach))


def _row_for(flow: Flow, tile: int) -> int:
    """The field's row, in which the tile's path is final; or -1 if it has no path."""
    flows = flow.flows
    key, row = (flow.key + flows.terrain.counters[REVISION]) | 1, flows.words[_LATEST]
    if not tile:
        return -1
    if flows.entries[row, _KEY] != key or not _is_final(flows, row, tile):
        row = _reach(flow, key, tile)
    return int(row) if flows.ways[row, tile] else -1


@partial(Question, thorough=True)
def direction(flow: Flow, x: float, y: float) -> tuple[float, float]:
    """The unit vector to the middle of the next tile, or in the last to the goal."""
    place, tile = flow.flows.terrain.place, tile_of(flow.flows.terrain, x, y)
    row = _row_for(flow, tile)
    if row < 0:
        return 0.0, 0.0
    way = flow.flows.ways[row, tile]
    if way == _ARRIVED:
        chosen = flow.flows.goals[row, tile]
        dx, dy = flow.goals[0, chosen] - x, flow.goals[1, chosen] - y
    else:
        dx = (int((x - place[0]) / place[2]) + ACROSS[way - 1] + 0.5) * place[2] + place[0] - x
        dy = (int((y - place[1]) / place[3]) + DOWN[way - 1] + 0.5) * place[3] + place[1] - y
    size = math.sqrt(dx * dx + dy * dy)
    scale = 1 / size if size else 0.0
    return dx * scale, dy * scale


@partial(Question, thorough=True)
def distance(flow: Flow, x: float, y: float) -> float:
    tile = tile_of(flow.flows.terrain, x, y)
    row = _row_for(flow, tile)
    return np.inf if row < 0 else float(flow.flows.lengths[row, tile])


@partial(Question, thorough=True)
def goal(flow: Flow, x: float, y: float) -> np.int32:
    tile = tile_of(flow.flows.terrain, x, y)
    row = _row_for(flow, tile)
    return np.int32(-1 if row < 0 else flow.flows.goals[row, tile])
