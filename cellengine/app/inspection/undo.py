"""Undo and redo for the inspector's edits."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from cellengine.app.inspection import patch
from cellengine.app.inspection.changes import UserChange
from cellengine.app.inspection.patch import Patch
from cellengine.app.inspection.recognise import origins_of
from cellengine.app.replacing import replacing
from cellengine.core.errors import error
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.save.state import NOBODY
from cellengine.standard.api import World

MOST_STEPS = 1000
MOST_BYTES = 256 * 2**20


@contextmanager
def checked_edit(world: World) -> Iterator[Snapshot]:
    """Like `replacing`, but it also undoes an edit after which the world can no longer be drawn or loaded.

    A misspelt texture, or a tile layer of no map, fits its cell, yet would end the run or spoil a save.
    """
    with replacing(world) as before:
        yield before
        if (fault := _fault(world)) is not None:
            after = world.snapshot()
            world.roll_back(before)
            if _fault(world) is None:
                raise fault
            world.roll_back(after)


def _fault(world: World) -> Exception | None:
    try:
        world.hooks.check_loaded()
        world.draw().frame(world.game.view, world.game.assets)
    except Exception as failure:  # A draw system is the game's own code.
        return failure
    return None


@dataclass(eq=False)
class UndoStep:
    """One edit. `undo` and `redo` are patches, or for a switch of scenes the whole world before and after."""

    label: str
    changes: list[UserChange]
    undo: Patch | Snapshot | None = None
    redo: Patch | Snapshot | None = None
    entity: int = 0
    """The one to show when the step is undone or redone."""

    @property
    def size(self) -> int:
        return _size(self.undo) + _size(self.redo)


class UndoHistory:
    """`steps[:position]` are done. Those too old to be undone stay, as their changes can still be written."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.steps: list[UndoStep] = []
        self.position = 0
        self.revision = 0
        """Counts changes of `steps` and `position`."""
        self.held = NOBODY
        """The entities whose slots the game may not use, so that an undo can bring them back."""
        self._marks: list[tuple[int, int]] = []
        """Each tick in which `position` changed, with its new value. A scrub finds its position here."""

    @property
    def changes(self) -> list[UserChange]:
        return [change for step in self.steps[: self.position] for change in step.changes]

    @property
    def undoable(self) -> UndoStep | None:
        return next((step for step in self.steps[: self.position][-1:] if step.undo is not None), None)

    @property
    def redoable(self) -> UndoStep | None:
        return next((step for step in self.steps[self.position :][:1] if step.redo is not None), None)

    def record(self, step: UndoStep, *, join: bool = False) -> None:
        """With `join`, a step that sets what the last one did becomes part of it."""
        last = self.undoable
        if join and last is not None and _target(last) == _target(step):
            step.undo, step.changes = last.undo, last.changes[: len(step.changes)] + step.changes
            self.position -= 1
        self.steps[self.position :] = [step]
        self._marks = [(tick, min(position, self.position)) for tick, position in self._marks]
        if isinstance(step.redo, Patch):
            self.held = np.concatenate([self.held, step.redo.dead, step.redo.born])
        size = 0
        for age, older in enumerate(reversed(self.steps[:-1]), 2):
            if age > MOST_STEPS or (size := size + older.size) > MOST_BYTES:
                older.undo = older.redo = None
        self._move(len(self.steps))

    def undo(self) -> UndoStep:
        if (step := self.undoable) is None:
            raise error("there is nothing to undo")
        self.apply(step.undo)
        self._move(self.position - 1)
        return step

    def redo(self) -> UndoStep:
        if (step := self.redoable) is None:
            raise error("there is nothing to redo")
        self.apply(step.redo)
        self._move(self.position + 1)
        return step

    def scrubbed(self) -> None:
        """The world has gone to another tick. The edits that were made after that tick can be redone."""
        position = next((at for tick, at in reversed(self._marks) if tick <= self._world.tick), 0)
        self.revision += position != self.position
        self.position = position

    def forget_later_ticks(self) -> None:
        while self._marks and self._marks[-1][0] > self._world.tick:
            self._marks.pop()

    def freeze(self) -> None:
        """The steps no longer fit the world, so none can be undone or redone."""
        del self.steps[self.position :]
        for step in self.steps:
            step.undo = step.redo = None
        self._marks = [(0, self.position)]
        self.revision += 1

    def seal(self, entities: Container[int]) -> None:
        """A file's nodes have replaced these entities, so undo stops at the last step that names one."""
        done = self.steps[: self.position]
        last = max((at for at, each in enumerate(done, 1) if each.entity in entities), default=0)
        for step in done[:last]:
            step.undo = step.redo = None

    def apply(self, change: Patch | Snapshot | None) -> None:
        """Change the world, and record no step. Under a snapshot, keys that are held stay held."""
        with checked_edit(world := self._world):
            if isinstance(change, Snapshot):
                put_back = world.input.remember_controls()
                world.roll_back(change)
                put_back()
            elif change is not None:
                patch.apply(world, change)
                world.hooks.resume()
                for instances in change.origins:
                    origins_of(world).note(instances)

    def _move(self, position: int) -> None:
        self.forget_later_ticks()
        self.position, self.revision = position, self.revision + 1
        self._marks.append((self._world.tick, position))


def _target(step: UndoStep) -> set[tuple[object, ...]]:
    return {(each.kind, each.entity, each.cell, each.field, each.box) for each in step.changes}


def _size(change: Patch | Snapshot | None) -> int:
    if isinstance(change, Snapshot):
        return sum(array.nbytes for block in change.data.blocks.values() for array in block.columns.values())
    return 0 if change is None else change.size
