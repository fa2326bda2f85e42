"""A cache for threads that ask for the same thing at the same time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_ABSENT: Any = object()


class OnceCache(Generic[K, V]):
    """A cache that makes each key's value only once, even for threads that ask at the same time.

    Different keys are made in parallel, and a failure is not cached. While the values weigh more than `most`
    together, the oldest of those that `weigh` anything are evicted.
    """

    def __init__(
        self, make: Callable[[K], V], weigh: Callable[[K, V], int] = lambda key, value: 0, most: int = 0
    ) -> None:
        self._make, self._weigh, self._most = make, weigh, most
        self._values: dict[K, V] = {}
        self._locks: dict[K, threading.Lock] = {}
        self._weights: OrderedDict[K, int] = OrderedDict()
        self._weight = 0
        self._keeping = threading.Lock()

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def __getitem__(self, key: K) -> V:
        if (value := self._values.get(key, _ABSENT)) is _ABSENT:
            with self._locks.setdefault(key, threading.Lock()):
                if (value := self._values.get(key, _ABSENT)) is _ABSENT:
                    self._keep(key, value := self._make(key))
        return value

    def _keep(self, key: K, value: V) -> None:
        with self._keeping:
            self._values[key] = value
            self._locks.pop(key, None)
            if key not in self._weights and (weight := self._weigh(key, value)):
                self._weights[key] = weight
                self._weight += weight
            while self._weight > self._most:
                oldest, weight = self._weights.popitem(last=False)
                self._weight -= weight
                del self._values[oldest]
