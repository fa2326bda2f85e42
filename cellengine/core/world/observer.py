"""What something outside a world is told as the world goes on."""

from typing import Protocol

from cellengine.addons.input.queue import Command


class Observer(Protocol):
    def before_tick(self, commands: list[Command]) -> None:
        """These commands have taken effect, and no system has run yet."""

    def after_tick(self) -> None: ...

    def replacing(self) -> None:
        """A snapshot or a save is about to take the place of the world's state."""

    def replaced(self) -> None: ...
