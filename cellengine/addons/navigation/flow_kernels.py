"""Flow fields: Dijkstra's search from the goals, which goes only as far as it has been asked about.

The most recently used fields are kept. Each depends only on its key, so eviction never changes a result.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.navigation.lattice import (
    ACROSS,
    DOWN,
    KIND,
    Size,
    Walker,
    beside,
    ends,
    exits,
    fits,
    is_round,
    lattice_of,
    node_of,
    position_of,
    short_way,
    start_of,
    step_lengths,
    to_offset,
    walker_of,
)
from cellengine.addons.navigation.terrain import (
    AXIS,
    BARRED,
    BORDER,
    COSTS,
    REVISION,
    Terrain,
    cost_of,
    is_plain,
    mixed,
    tile_of,
)
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, f64_2d, i32_2d, i64_1d, i64_2d, u8_2d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.compiler.native.raw_memory import lowest_bit
from cellengine.core import limits

DIRECTION, DISTANCE, GOAL = range(3)
"""What a field can be asked."""
_ARRIVED = 9
_BYTES_A_TILE = 13
_KEY, _USED, _LOW, _HIGH, _VISITED = range(5)
_TAILS, _SEARCHING, _LATEST, _CLOCK = 3, 6, 7, 8
"""Places in `Flows.words`, which starts with the heads of the three queues."""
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
    """One field. `goals` has a row of x and one of y."""

    flows: Flows
    goals: f64_2d
    diagonal: float
    size: Size
    key: int


def _shape(terrain: Terrain) -> Any:
    return terrain.square, terrain.wraps, terrain.layout[AXIS:].tolist()


def new_flows(terrain: Terrain, old: Flows | None) -> Flows:
    """The `old` fields serve if the grid has only moved. Memory is taken as searches reach it."""
    if old and old.terrain.padded is terrain.padded and _shape(old.terrain) == _shape(terrain):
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
def flow_key(terrain: Terrain, goals: f64_2d, diagonal: float, size: Size) -> int:
    """Raises ValueError as `walker_of` does."""
    walker = walker_of(terrain, diagonal, size)
    key = mixed(mixed(walker.allowed, walker.across), walker.down)
    by_tiles = terrain.square and not is_round(terrain, walker)
    for half in walker.half:
        key = mixed(key, 0 if by_tiles else int(np.float64(half).view(np.int64)))
    for i in range(goals.shape[1]):
        key = mixed(key, tile_of(terrain, goals[0, i], goals[1, i]))
        if walker.large:
            key = mixed(key, node_of(terrain, walker, goals[0, i], goals[1, i]))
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


def _seed(flows: Flows, row: int, node: int, goal: int) -> None:
    if node and not flows.ways[row, node]:
        entry, count = flows.entries[row], flows.words[_TAILS]
        flows.lengths[row, node], flows.ways[row, node], flows.goals[row, node] = 0.0, _ARRIVED, goal
        flows.queues[0, count], flows.keys[0, count], flows.words[_TAILS] = node, 0.0, count + 1
        entry[_LOW], entry[_HIGH] = min(entry[_LOW], node), max(entry[_HIGH], node + 1)


def _begin(flow: Flow, walker: Walker, row: int) -> None:
    flows = flow.flows
    way, entry = flows.ways[row], flows.entries[row]
    way[entry[_LOW] : entry[_HIGH]] = 0
    entry[_LOW], entry[_HIGH], entry[_VISITED] = len(way), 0, 0
    flows.words[:_SEARCHING], flows.words[_SEARCHING] = 0, row
    for i in range(flow.goals.shape[1]):
        if walker.large:
            # In order, since which of them is nearest to the goal is no part of the key.
            nodes = ends(flows.terrain, walker, flow.goals[0, i], flow.goals[1, i])
            while len(nodes) and nodes.max():
                _seed(flows, row, nodes.max(), i)
                nodes[nodes.argmax()] = 0
        else:
            _seed(flows, row, tile_of(flows.terrain, flow.goals[0, i], flow.goals[1, i]), i)


@subroutine
def _search_plain(flows: Flows, allowed: int, row: int, wanted: int, least: int) -> None:
    """Go on until a tile's path is final. A barred tile is reached but, unless a goal, never left.

    Steps have only three lengths, and a plain queue for each stays sorted by itself, so no heap is needed.
    """
    marks, width, costs = flows.terrain.marks, flows.terrain.padded.shape[1], step_lengths(flows.terrain)
    way, length, goal, entry = flows.ways[row], flows.lengths[row], flows.goals[row], flows.entries[row]
    visited, low, high, queues, keys = entry[_VISITED], entry[_LOW], entry[_HIGH], flows.queues, flows.keys
    # These are variables, since any write to `way` would have an array read again.
    head_x, head_y, head_xy, tail_x, tail_y, tail_xy = (
        flows.words[0],
        flows.words[1],
        flows.words[2],
        flows.words[3],
        flows.words[4],
        flows.words[5],
    )
    while True:
        keys[0, tail_x] = keys[1, tail_y] = keys[2, tail_xy] = np.inf
        across, down, slanted = keys[0, head_x], keys[1, head_y], keys[2, head_xy]
        here = min(min(across, down), slanted)
        if here == np.inf or (visited >= least and way[wanted] and length[wanted] <= here):
            entry[_LOW], entry[_HIGH], entry[_VISITED], flows.reaches[row] = low, high, visited, here
            flows.words[:_SEARCHING] = head_x, head_y, head_xy, tail_x, tail_y, tail_xy
            return
        if across == here:
            tile, head_x = queues[0, head_x], head_x + 1
        elif down == here:
            tile, head_y = queues[1, head_y], head_y + 1
        else:
            tile, head_xy = queues[2, head_xy], head_xy + 1
        if here > length[tile]:
            continue
        visited, low, high = visited + 1, min(low, tile - width - 1), max(high, tile + width + 2)
        source = goal[tile]
        for step in range(8):
            to, there = tile + DOWN[step] * width + ACROSS[step], here + costs[KIND[step]]
            if (way[to] != 0) & (there >= length[to]) or not allowed >> step & 1 or marks[to] & BORDER:
                continue
            if step > 3 and (marks[tile + ACROSS[step]] | marks[to - ACROSS[step]]) & BARRED:
                continue
            length[to], way[to], goal[to], is_open = there, (step ^ 1) + 1, source, marks[to] & BARRED == 0
            if step < 2:
                queues[0, tail_x], keys[0, tail_x], tail_x = to, there, tail_x + is_open
            elif step < 4:
                queues[1, tail_y], keys[1, tail_y], tail_y = to, there, tail_y + is_open
            else:
                queues[2, tail_xy], keys[2, tail_xy], tail_xy = to, there, tail_xy + is_open


@kernel(inline=True)
def _put(heap: Array, places: Array, keys: Array, at: int, node: int, key: float) -> None:
    heap[at], keys[at], places[node] = node, key, at


@subroutine
def _search(flows: Flows, walker: Walker, row: int, wanted: int, least: int) -> None:
    """Like `_search_plain`, for any grid and body. The queues are a heap, and each node's place in it."""
    terrain, costs = flows.terrain, step_lengths(flows.terrain)
    way, length, goal, entry = flows.ways[row], flows.lengths[row], flows.goals[row], flows.entries[row]
    heap, places, keys, count = flows.queues[0], flows.queues[1], flows.keys[0], flows.words[_TAILS]
    while True:
        here = keys[0] if count else np.inf
        if not count or (entry[_VISITED] >= least and way[wanted] and length[wanted] <= here):
            flows.reaches[row], flows.words[_TAILS] = here, count
            return
        tile, count, at = heap[0], count - 1, 0
        while 2 * at + 1 < count:
            child = 2 * at + 1
            child += keys[child + 1] < keys[child]
            if keys[count] <= keys[child]:
                break
            _put(heap, places, keys, at, heap[child], keys[child])
            at = child
        _put(heap, places, keys, at, heap[count], keys[count])
        entry[_VISITED] += 1
        (i, j), weight = lattice_of(terrain, tile), cost_of(terrain, tile)
        legal, free = exits(terrain, walker, tile, i, j)
        while legal:
            step, legal = lowest_bit(legal), legal & (legal - 1)
            to, there = beside(terrain, tile, i, j, step), here + costs[KIND[step]] * weight
            is_new = not way[to]
            if not (is_new or there < length[to]):
                continue
            length[to], way[to], goal[to] = there, (step ^ 1) + 1, goal[tile]
            entry[_LOW], entry[_HIGH] = min(entry[_LOW], to), max(entry[_HIGH], to + 1)
            if free >> step & 1:
                at, count = count if is_new else places[to], count + is_new
                while at and there < keys[(at - 1) >> 1]:
                    _put(heap, places, keys, at, heap[(at - 1) >> 1], keys[(at - 1) >> 1])
                    at = (at - 1) >> 1
                _put(heap, places, keys, at, to, there)


@kernel(inline=True)
def _is_final(flows: Flows, row: int, tile: int) -> bool:
    reach = flows.reaches[row]
    return bool(reach == np.inf or (flows.ways[row, tile] and flows.lengths[row, tile] <= reach))


@subroutine
def _reach(flow: Flow, walker: Walker, key: int, node: int) -> int:
    """The field's row, in which the node's path is final."""
    flows = flow.flows
    row = flows.words[_LATEST] if flows.entries[flows.words[_LATEST], _KEY] == key else _choose(flows, key)
    if not _is_final(flows, row, node):
        visited = flows.entries[row, _VISITED]
        least = visited * 5 // 4 + _BATCH
        if flows.reaches[row] < 0 or flows.words[_SEARCHING] != row:
            least *= 4 if visited else 1  # So that fields which take turns start afresh only a few times.
            _begin(flow, walker, row)
        if is_plain(flows.terrain) and not (walker.large or flows.terrain.counters[COSTS]):
            _search_plain(flows, walker.allowed, row, node, least)
        else:
            _search(flows, walker, row, node, least)
    return int(row)


@kernel(inline=True)
def _key(flow: Flow) -> int:
    return int((flow.key + flow.flows.terrain.counters[REVISION]) | 1)


@kernel(inline=True)
def _unit(dx: float, dy: float) -> tuple[float, float]:
    size = math.sqrt(dx * dx + dy * dy)
    scale = 1 / size if size else 0.0
    return dx * scale, dy * scale


@kernel(inline=True)
def _plain_answer(flow: Flow, what: int, row: int, tile: int, x: float, y: float) -> tuple[float, float]:
    """A direction is of any length."""
    flows, place = flow.flows, flow.flows.terrain.place
    way = flows.ways[row, tile]
    if not way:
        return (0.0, np.inf, -1.0)[what], 0.0
    if what != DIRECTION:
        return flows.lengths[row, tile] if what == DISTANCE else 1.0 * flows.goals[row, tile], 0.0
    if way == _ARRIVED:
        return flow.goals[0, flows.goals[row, tile]] - x, flow.goals[1, flows.goals[row, tile]] - y
    dx = (int((x - place[0]) / place[2]) + ACROSS[way - 1] + 0.5) * place[2] + place[0] - x
    return dx, (int((y - place[1]) / place[3]) + DOWN[way - 1] + 0.5) * place[3] + place[1] - y


def _would_scrape(terrain: Terrain, walker: Walker, node: int, step: int, offset: float) -> bool:
    """Whether a body that must move sideways by `offset` to be in line for a step sticks out at a corner."""
    (radius, half_x, half_y), (i, j), side = walker.half, lattice_of(terrain, node), -1 if offset > 0 else 1
    half, room = (
        (half_y, walker.down * terrain.place[3])
        if ACROSS[step]
        else (half_x, walker.across * terrain.place[2])
    )
    if radius + half == 0 or abs(offset) + radius + half <= room / 2:
        return False
    return not fits(terrain, walker, i + (ACROSS[step] or side), j + (DOWN[step] or side))


@subroutine
def _answer(flow: Flow, what: int, x: float, y: float) -> tuple[float, float]:
    """For any grid and body. One that is not at a node where it fits makes for that node first."""
    flows, terrain = flow.flows, flow.flows.terrain
    walker = walker_of(terrain, flow.diagonal, flow.size)
    node = start_of(terrain, walker, x, y)
    row = _reach(flow, walker, _key(flow), node) if node else 0
    way = flows.ways[row, node]
    if what != DIRECTION or not way or _is_simple(flow):
        return _plain_answer(flow, what, row, node, x, y)
    if way == _ARRIVED:
        chosen = flows.goals[row, node]
        return short_way(terrain, flow.goals[0, chosen] - x, flow.goals[1, chosen] - y)
    node_x, node_y = position_of(terrain, walker, node)
    dx, dy = short_way(terrain, node_x - x, node_y - y)
    if node != node_of(terrain, walker, x, y):
        return dx, dy
    step_x, step_y = to_offset(terrain, ACROSS[way - 1], DOWN[way - 1])
    if way <= 4 and terrain.square and _would_scrape(terrain, walker, node, way - 1, dy if step_x else dx):
        # Aiming at the next centre would leave it creeping along the wall, ever slower, to the gap.
        return (step_x / 4, dy) if step_x else (dx, step_y / 4)
    return dx + step_x, dy + step_y


@kernel(inline=True)
def _is_simple(flow: Flow) -> bool:
    """Whether `_plain_answer` serves."""
    return is_plain(flow.flows.terrain) and not flow.size[0] + flow.size[1] + flow.size[2]


@kernel
def ask(flow: Flow, what: int, x: float, y: float) -> tuple[float, float]:
    """The answer for one position. Only a direction has a second number."""
    flows = flow.flows
    row, tile = flows.words[_LATEST], tile_of(flows.terrain, x, y)
    if _is_simple(flow) and flows.entries[row, _KEY] == _key(flow) and _is_final(flows, row, tile):
        x, y = _plain_answer(flow, what, row, tile, x, y)
    else:
        x, y = _answer(flow, what, x, y)
    return _unit(x, y) if what == DIRECTION else (x, y)


@subroutine
def _answer_known(flow: Flow, what: int, row: int, xs: f64_1d, ys: f64_1d, first: int) -> int:
    """Go on from one position until there is one that needs `_answer`, and return its index."""
    flows = flow.flows
    (height, width), (left, top, across, down) = flows.terrain.padded.shape, flows.terrain.place
    reach, way, length = flows.reaches[row], flows.ways[row], flows.lengths[row]
    for i in range(first, len(xs)):
        x, y = xs[i], ys[i]
        column, line = (x - left) / across, (y - top) / down
        if not (0 <= column < width - 2 and 0 <= line < height - 2):
            return i
        tile = (int(line) + 1) * width + int(column) + 1
        if reach < np.inf and not (way[tile] and length[tile] <= reach):
            return i
        xs[i], ys[i] = _plain_answer(flow, what, row, tile, x, y)
    return len(xs)


@kernel
def ask_all(flow: Flow, what: int, points: f64_2d) -> None:
    """Replace each column of x and y with its answer."""
    xs, ys, i = points[0], points[1], 0
    while i < len(xs):
        xs[i], ys[i] = _answer(flow, what, xs[i], ys[i])
        i, row = i + 1, flow.flows.words[_LATEST]
        if _is_simple(flow) and flow.flows.entries[row, _KEY] == _key(flow):
            i = _answer_known(flow, what, row, xs, ys, i)
    for i in range(len(xs) if what == DIRECTION else 0):
        xs[i], ys[i] = _unit(xs[i], ys[i])
