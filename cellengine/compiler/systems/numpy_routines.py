"""Parts of numpy's functions, in the subset that compiles. They never run as Python.

Whatever numpy would refuse, or do differently from one machine to another, raises here, and so hands the
entity back.
"""

from math import copysign
from typing import Any


def order(numbers: Any, keeps_ties: bool, shows_ties: bool) -> Any:
    """The positions in sorted order. Unless a sort `keeps_ties`, their order depends on the processor."""
    plain = [number.item() for number in numbers]
    found = sorted(range(len(plain)), key=lambda at: plain[at])
    for at in range(1, 0 if keeps_ties else len(found)):
        a, b = plain[found[at - 1]], plain[found[at]]
        if a == b and (shows_ties or copysign(1, a) != copysign(1, b)):
            raise ValueError
    return found


def distinct(numbers: Any) -> Any:
    """A position of each different value, in sorted order."""
    found: list[int] = []
    for at in order(numbers, False, False):
        if not found or numbers[found[-1]] != numbers[at]:
            found.append(at)
    return found


def counts(numbers: Any, least: int) -> Any:
    if not 0 <= least < 2**24:
        raise ValueError
    found = [0 for _ in range(least)]
    for number in numbers:
        if not 0 <= number < 2**24:
            raise ValueError
        while len(found) <= number:
            found.append(0)
        found[number] += 1
    return found


def listed(numbers: Any) -> Any:
    return [number.item() for number in numbers]


def listed_rows(rows: Any) -> Any:
    return [listed(row) for row in rows]
