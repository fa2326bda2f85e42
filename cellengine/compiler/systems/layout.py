"""The block of 64-bit words through which Python and a native loop talk, and the frame of one entity."""

from collections.abc import Hashable
from enum import IntEnum
from typing import Any, NamedTuple

from cellengine.compiler.native import frame
from cellengine.core.schema.quick_dataclass import dataclass


class Header(IntEnum):
    """The first words of every block."""

    POSITION = 0
    """In, the first slot to look at, or the first place in a list of slots. Out, where the loop stopped."""
    STOP = 1
    MEMBERS = 2
    """The address of a byte for each slot, or of that list."""
    TICK = 3
    RANDOM_KEY = 4
    IDS = 5
    CAPACITY = 6
    UNDO = 7
    RECORDS = 8
    RECORDS_USED = 9
    RECORDS_SIZE = 10
    POOL = 11
    """The ids that spawns will take."""
    POOL_USED = 12
    POOL_SIZE = 13
    ZERO = 14
    """Always 0, which LLVM cannot know."""
    TURNS_LEFT = 15
    """How many more turns loops may take before they call `CHECK_SIGNALS`."""
    CHECK_SIGNALS = 16
    LINKS = 17
    """The table of the global arrays that native functions use."""
    SYSTEM_KEY = 18
    """What the loop derives `RANDOM_KEY` from, with the tick."""
    PASSED = 19
    """The loop adds how many entities it has finished."""
    GROW = 20
    """The first word of a binding that needs room, or 0."""
    LISTED = 21
    """1 if `MEMBERS` is a list."""


class FrameWord(IntEnum):
    """The variables that last for one entity's turn. The first ones are a native function's frame."""

    HEAP = frame.HEAP
    DEPTH = frame.DEPTH
    TURNS = frame.TURNS
    POLL = frame.POLL
    LINKS = frame.LINKS
    UNDO = frame.ARGUMENTS
    UNDO_USED = frame.ARGUMENTS + 1
    RECORDS_USED = frame.ARGUMENTS + 2
    POOL_USED = frame.ARGUMENTS + 3
    ROLLS = frame.ARGUMENTS + 4
    """How many random numbers the entity has drawn."""


FRAME_SIZE = max(FrameWord) + 1
NATIVE_WORDS = tuple(word for word in FrameWord if word < frame.ARGUMENTS)
FRAME_SOURCES = {
    FrameWord.TURNS: Header.TURNS_LEFT,
    FrameWord.POLL: Header.CHECK_SIGNALS,
    FrameWord.LINKS: Header.LINKS,
    FrameWord.UNDO: Header.UNDO,
    FrameWord.RECORDS_USED: Header.RECORDS_USED,
    FrameWord.POOL_USED: Header.POOL_USED,
}
"""Where each word of the frame gets its first value. The others start at 0."""
KEPT_WORDS = FrameWord.TURNS, FrameWord.RECORDS_USED, FrameWord.POOL_USED
"""These are copied back to the block once the entity is done."""
SITE_WORD = "the site of the last hand-back"
"""The key of a word of the block. It holds an index into `EntityCode.hand_back_sites`."""


class Status(IntEnum):
    DONE = 0
    HAND_BACK = 1
    RECORDS_FULL = 2
    POOL_EMPTY = 3


@dataclass(frozen=True)
class ColumnAddress:
    cell: str
    field: str


class LogAddress(NamedTuple):
    """In the block, the address of a column's `WriteLog`. `name` is the field's."""

    cell: str
    name: str
    what: str = "log"


@dataclass(frozen=True)
class WordAddress:
    """Of the word of the bitmask that holds this cell's bit."""

    cell: str


@dataclass(frozen=True)
class TextCode:
    text: str


@dataclass(frozen=True)
class PartOf:
    """One of the words of an input that has several, such as an array. They follow each other."""

    source: Hashable
    number: int


class Bound(NamedTuple):
    """Names a `Binding`: its class, how many words it has, and its own arguments. See `bindings`."""

    kind: Any
    size: int = 0
    arguments: tuple[Hashable, ...] = ()


class BlockLayout:
    """Gives a word after the header to each thing that the loop needs."""

    def __init__(self) -> None:
        self.words: dict[Hashable, int] = {}
        self.bound: dict[Bound, int] = {}
        """The first word of each binding."""

    def word(self, what: Hashable) -> int:
        if isinstance(what, Header):
            return what.value
        key = what.source if isinstance(what, PartOf) else what
        if isinstance(key, Bound):
            self.bound.setdefault(key, self.size)
            for number in range(max(key.size, 1)):
                self.words.setdefault(PartOf(key, number), self.size)
            return self.bound[key] if key is what else self.words[what]
        return self.words.setdefault(what, len(Header) + len(self.words))

    @property
    def size(self) -> int:
        return len(Header) + len(self.words)
