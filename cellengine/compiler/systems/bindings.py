"""Bindings: how compiled code reaches a part of a world that is not a column, such as an index or an arena.

A translation asks for one by using the words of a `Bound`, as in `body.given(PartOf(key, 0))`. Each loop
then makes one object of its class, which keeps those words up to date.
"""

from typing import Any, ClassVar

from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.systems.layout import Bound, Header
from cellengine.core.store.store import Store


class Binding:
    """Made as `kind(store, system, words, *arguments)`. `words` are its own in the block, and start at 0."""

    needs_gil: ClassVar[bool] = False
    """Whether the code uses Python's objects."""

    def __init__(self, store: Store, system: Any, words: Any) -> None:
        self.store, self.system, self.words = store, system, words

    def before(self) -> bool:
        """Fill the words, before each entry into native code. False if the code no longer fits.

        It may also be called when no entry follows.
        """
        return True

    def after(self) -> None:
        """Called when native code has returned, before any of the game's Python runs."""

    def retrying(self) -> None:
        """Called when an entity's turn was undone to make room, before native code is entered again."""

    def grow(self) -> None:
        """Make the room that `require_room` lacked. The entity's turn was undone, and starts again."""
        raise NotImplementedError

    @staticmethod
    def commit(fields: Any, key: Bound) -> None:
        """Emit code that runs once an entity is done and its fields are stored. It must not hand back."""


class PlainWords(Binding):
    """Words that only compiled code uses. The name tells them apart."""

    def __init__(self, store: Store, system: Any, words: Any, name: str) -> None:
        super().__init__(store, system, words)


def require_room(body: Any, key: Bound, condition: Operand) -> None:
    """Carry on if `condition` holds. Otherwise undo the entity's turn, call `grow`, and try again."""
    body.go_alone()
    with body.when(body.invert(condition), likely=False):
        body.store(body.word_address(Header.GROW), word(body.layout.word(key)))
        body.hand_back("it needs more room")
