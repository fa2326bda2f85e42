"""Makes generators like Python's and numpy's out of one of the engine's random streams."""

import hashlib
import random
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import numpy as np

from cellengine.core.store.random import PCG_INCREMENT, PCG_MULTIPLIER, draw
from cellengine.math.distributions import PortableRandom

Stream = Callable[[int | None], Any]
"""Like `System.random`: the next number in [0, 1), or an array of the next `count`."""

_FLOAT_BITS = 53


def numpy_generator_class() -> "type[np.random.RandomState]":
    from cellengine.math.random_state import PortableRandomState

    return PortableRandomState


class _StreamRandom(PortableRandom):
    """A `random.Random` that draws from a stream. All of Python's distributions are built on `random` and
    `getrandbits`, so overriding those two leaves it no state of its own.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def random(self) -> float:
        number: float = self._stream(None)
        return number

    def getrandbits(self, k: int, /) -> int:
        if k < 0:
            raise ValueError("number of bits must be non-negative")
        if k <= _FLOAT_BITS:
            return int(self._stream(None) * (1 << k))
        words = (self._stream((k + 31) // 32) * 2**32).astype("<u4")
        return int.from_bytes(words.tobytes(), "little") >> int(-k % 32)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        self.gauss_next = None  # It makes two numbers at a time, and the spare one is in no save.
        return float(super().gauss(mu, sigma))


class RandomSource:
    """Supplies the generators behind `random` and `numpy.random`, for one system or one module's import.

    If the game's code seeds a generator, that replaces the stream until the call ends. `turn` returns a
    number that identifies the current call, and `seeded` is cleared before each run.
    """

    def __init__(self, stream: Stream, turn: Callable[[], int]) -> None:
        self._stream, self._turn = stream, turn
        self.seeded: dict[str, tuple[int, Any]] = {}

    @classmethod
    def named(cls, name: str) -> "RandomSource":
        """A source whose numbers depend only on `name`."""
        key, drawn = int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], "little"), 0

        def stream(count: int | None) -> Any:
            nonlocal drawn
            numbers, drawn = draw(key, drawn, count)
            return numbers

        return cls(stream, lambda: 0)

    @cached_property
    def _python(self) -> random.Random:
        return _StreamRandom(self._stream)

    @cached_property
    def _numpy(self) -> "np.random.RandomState":
        # PCG is far quicker to reseed than the Mersenne Twister.
        return numpy_generator_class()(np.random.PCG64(0))

    def _seeded(self, library: str) -> Any:
        turn, generator = self.seeded.get(library, (None, None))
        return generator if turn == self._turn() else None

    def generator(self, library: str) -> Any:
        """The generator for one call into `library`, which is "random" or "numpy.random"."""
        if self.seeded and (seeded := self._seeded(library)):
            return seeded
        if library == "random":
            return self._python
        state = {
            "state": self._python.getrandbits(_FLOAT_BITS) * PCG_MULTIPLIER % 2**128,
            "inc": PCG_INCREMENT,
        }
        spare = {"has_uint32": 0, "uinteger": 0, "has_gauss": 0, "gauss": 0.0}
        self._numpy.set_state({"bit_generator": "PCG64", "state": state, **spare})
        return self._numpy

    def seedable(self, library: str, seed: Any = None) -> Any:
        """A real, stateful generator, for game code that seeds `library` or uses its state. It replaces the
        stream until the system's current call ends.
        """
        if not (generator := self._seeded(library)):
            kind = PortableRandom if library == "random" else numpy_generator_class()
            generator = kind(self.new_seed(library) if seed is None else seed)
            self.seeded[library] = self._turn(), generator
        return generator

    def new_seed(self, library: str) -> Any:
        """64 bits of the stream, in a form that every generator of `library` takes."""
        bits = self._python.getrandbits(64)
        return bits if library == "random" else list(divmod(bits, 2**32))


current_source: ContextVar[RandomSource | None] = ContextVar("current_source", default=None)
"""The source of the tick system that this thread is running. None in a draw system, and
outside any system.
"""
