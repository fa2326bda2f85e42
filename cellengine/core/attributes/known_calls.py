"""What the functions and methods of Python, numpy and the engine do with what they are given, by name."""

import array
from collections import Counter, OrderedDict, deque

import numpy as np


def _names(*lines: str) -> frozenset[str]:
    return frozenset(" ".join(lines).split())


SHAPE = _names("shape size ndim dtype nbytes itemsize maxlen")
"""Attributes that describe an array or a deque."""
ANSWERS = _names(
    "len bool int float str repr abs round any all isinstance print range format hash join",
    "count index isdisjoint issubset issuperset bisect bisect_left bisect_right",
    "mean std argmin argmax argsort nonzero flatnonzero searchsorted tobytes item astype tolist interp dot",
    "isin digitize bincount count_nonzero cumsum norm flatten",
    "spawn spawn_many despawn emit gather scatter scatter_add alive",
)
"""Functions that change nothing, and whose result shares nothing with their arguments."""
COPIES = _names(
    "list tuple set frozenset sorted dict sum copy union intersection difference choices sample",
    "array take where",
)
"""Functions that return a new container with the items of their argument."""
PICKS = _names("get min max choice")
"""Functions that return an item of their argument."""
WRAPS = {"values": 0, "keys": 0, "reversed": 0, "items": -1, "enumerate": -1, "zip": -1}
"""Functions that iterate over the items of their argument. -1 means that each item comes inside a tuple."""
CHANGES = _names("append extend insert add update pop popitem remove discard clear sort reverse fill shuffle")
SET_MAKERS = _names("set frozenset keys union intersection difference symmetric_difference")
_CONTAINERS = (list, dict, set, deque, Counter, OrderedDict, bytearray, array.array, np.ndarray)


def is_container_member(name: str) -> bool:
    return any(hasattr(kind, name) for kind in _CONTAINERS)


def numpy_inputs(function: str) -> int:
    """How many of its first arguments a function such as `np.sin` only reads. 0 for any other."""
    module, _, name = function.partition(".")
    if module not in ("np", "numpy"):
        return 0
    return 3 if name == "clip" else getattr(vars(np).get(name), "nin", 0)
