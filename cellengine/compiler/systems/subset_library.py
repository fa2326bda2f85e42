"""Python's built-in functions and methods, written in the subset. Compiled code inlines them.

Each compares the same things in the same order as Python's, or gives a result that cannot depend on that. A
`raise` hands the entity back, for Python to raise or to do what is unusual.
"""

from collections.abc import Iterator
from typing import Any

COMPENSATES = sum([1e16, 1.0, -1e16]) == 1
"""From Python 3.12 on, `sum` carries along what each addition of a float rounds away."""
COMPENSATES_INTS = sum([1e16, 1, -1e16]) == 1
COMPENSATES_FIRST = sum([1, 1e16, -1e16]) == 1


def is_float(value: Any) -> bool:
    """The compiler has its own version of this and of the next three."""
    return type(value) is float


def is_int(value: Any) -> bool:
    return type(value) in (int, bool)


def is_same_item(a: Any, b: Any) -> bool:
    return a is b or bool(a == b)


def require_order(key: Any) -> None:
    """Compiled code hands back a key with NaN in it, since the order then depends on the way of sorting."""


# Reductions


def plain_sum(items: Any, total: Any) -> Any:
    for item in items:
        total = total + item
    return total


def compensated_sum(items: Any, total: Any) -> Any:
    lost, large = 0.0, isinstance(total, bool) or (is_int(total) and abs(total) >= 2147483647)
    for item in items:
        after = total + item
        if is_float(after) and (is_float(total) or is_int(total)) and (is_float(item) or is_int(item)):
            if large:  # Python then stops compensating, at a size that depends on the platform.
                raise OverflowError
            if (is_float(total) or COMPENSATES_FIRST) and (is_float(item) or COMPENSATES_INTS):
                lost += (total - after) + item if abs(total) >= abs(item) else (item - after) + total
        elif lost:
            raise TypeError
        if is_int(item) and not (abs(item) < 2147483647 and (not is_int(after) or abs(after) < 2147483647)):
            large = True
        total = after
    if is_float(total) and lost and lost - lost == 0:
        return total + lost
    return total


def any_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_of(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def extreme(items: Any, key: Any, greatest: bool, has_default: bool, default: Any) -> Any:
    found = False
    for item in items:
        measure = item if key is None else key(item)
        if not found or (measure > best[0] if greatest else measure < best[0]):  # type: ignore[has-type]  # noqa: F821
            found, best = True, (measure, item)
    return best[1] if found or not has_default else default


def first(items: Any, has_default: bool, default: Any) -> Any:
    for item in items:
        return item
    if not has_default:
        raise StopIteration
    return default


def reduced(function: Any, items: Any, so_far: Any) -> Any:
    for item in items:
        so_far = (item,) if so_far is None else (function(so_far[0], item),)
    return so_far[0]


# Searching


def contains(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if is_same_item(item, wanted):
            return True
    return False


def index(items: Any, wanted: Any, start: int) -> int:
    if start < 0:
        start += len(items)
    for number, item in enumerate(items):
        if number >= start and is_same_item(item, wanted):
            return number
    raise ValueError


def count(items: Any, wanted: Any) -> int:
    found = 0
    for item in items:
        found += is_same_item(item, wanted)
    return found


def are_equal(ours: Any, theirs: Any) -> bool:
    if len(ours) != len(theirs):
        return False
    for a, b in zip(ours, theirs, strict=False):  # noqa: SIM110
        if not is_same_item(a, b):
            return False
    return True


# Iterators


def chain(ours: Any, theirs: Any) -> Iterator[Any]:
    yield from ours
    yield from theirs


def repeated(items: Any, times: int) -> Iterator[Any]:
    for _ in range(times):
        yield from items


def each_of(items: Any) -> Iterator[Any]:
    for item in items:  # noqa: UP028 - only a loop can be unrolled
        yield item


def mapped(function: Any, items: Any) -> Iterator[Any]:
    for item in items:
        yield function(item)


def filtered(function: Any, items: Any) -> Iterator[Any]:
    for item in items:
        if item if function is None else function(item):
            yield item


def product(heads: Any, items: Any) -> Iterator[Any]:
    """Each tuple of `heads`, with each of `items` after it."""
    for head in heads:
        for item in items:
            yield (*head, item)


def pairwise(items: Any) -> Iterator[Any]:
    before = None
    for item in items:
        if before is not None:
            yield before[0], item
        before = (item,)


def pairs(items: Any) -> Iterator[Any]:
    for a in range(len(items)):
        for b in range(a + 1, len(items)):
            yield items[a], items[b]


def counted(number: Any, step: Any) -> Iterator[Any]:
    while True:
        yield number
        number += step


def first_few(items: Any, start: int, stop: int) -> Iterator[Any]:
    if start < 0 or stop < start:
        raise ValueError
    if stop:
        for number, item in enumerate(items):
            if number >= start:
                yield item
            if number + 1 == stop:
                return


def column(rows: Any, number: int) -> Any:
    return tuple(row[number] for row in rows)


def natural_ones(numbers: Any) -> Any:
    return [each for each in numbers if each >= 0]


def are_all_in(items: Any, others: Any) -> bool:
    return all(item in others for item in items)


def those_in(items: Any, others: Any) -> Iterator[Any]:
    for item in items:
        if item in others:
            yield item


def those_not_in(items: Any, others: Any) -> Iterator[Any]:
    for item in items:
        if item not in others:
            yield item


def splice(items: Any, start: Any, stop: Any, new: Any) -> None:
    """`items[start:stop] = new`, where `new` is not `items` itself."""
    head = 0 if start is None else len(items[:start])
    tail = items[max(head, len(items[:stop])) :]
    while len(items) > head:
        items.pop()
    items.extend(new)
    items.extend(tail)


# Order


def reverse(items: Any) -> None:
    for low in range(len(items) // 2):
        items[low], items[~low] = items[~low], items[low]


def _merge_sorted(entries: Any, backward: int) -> Any:
    """A stable sort by the first item of each entry."""
    size, spare, width = len(entries), entries.copy(), 1
    while width < size:
        start = 0
        while start < size:
            i, j = start, min(start + width, size)
            middle, stop = j, min(j + width, size)
            while start < stop:
                if j < stop and (i == middle or _is_before(entries[j][0], entries[i][0], backward)):
                    spare[start], j = entries[j], j + 1
                else:
                    spare[start], i = entries[i], i + 1
                start += 1
        entries, spare, width = spare, entries, 2 * width
    return entries


def _is_before(a: Any, b: Any, backward: int) -> Any:
    return b < a if backward else a < b


def _entries(items: Any, key: Any) -> Any:
    entries = []
    for item in items:
        entry: Any = (item,) if key is None else (key(item), item)
        require_order(entry[0])
        entries.append(entry)
    return entries


def sorted_list(items: Any, key: Any, backward: int) -> Any:
    return [entry[-1] for entry in _merge_sorted(_entries(items, key), backward)]


def sort(items: Any, key: Any, backward: int) -> None:
    """Python's list is empty while its keys are worked out, and must still be so afterwards."""
    taken = items.copy()
    items.clear()
    entries = _entries(taken, key)
    if items:
        raise ValueError
    for entry in _merge_sorted(entries, backward):
        items.append(entry[-1])


def _sift_towards_root(heap: Any, top: int, at: int, item: Any) -> None:
    while at > top and item < heap[parent := (at - 1) >> 1]:
        heap[at], at = heap[parent], parent
    heap[at] = item


def _sift_towards_leaves(heap: Any, top: int, item: Any) -> None:
    at = top
    while (child := 2 * at + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[at], at = heap[child], child
    _sift_towards_root(heap, top, at, item)


def heappush(heap: Any, item: Any, /) -> None:
    heap.append(item)
    _sift_towards_root(heap, 0, len(heap) - 1, item)


def heappop(heap: Any, /) -> Any:
    last = heap.pop()
    if not heap:
        return last
    least = heap[0]
    _sift_towards_leaves(heap, 0, last)
    return least


def heapify(heap: Any, /) -> None:
    for top in reversed(range(len(heap) // 2)):
        _sift_towards_leaves(heap, top, heap[top])


# Dicts


def update_from_pairs(mapping: Any, items: Any) -> None:
    for key, value in items:
        mapping[key] = value


def update_from_dict(mapping: Any, other: Any) -> None:
    update_from_pairs(mapping, other.items())


def tally(counts: Any, items: Any) -> None:
    for item in items:
        counts[item] += 1


def most_common(counts: Any, most: Any) -> Any:
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if most is None else ranked[: max(most, 0)]
