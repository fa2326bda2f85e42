"""One tick of a world, taken a system at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cellengine.core.schedule.runner import Runner

if TYPE_CHECKING:
    from cellengine.core.world.world import World


def tick_in_parts(world: "World") -> Iterator[tuple[str, str]]:
    """`World.step`, stopping between systems with the names of the one that ran and the one that will.

    While it is stopped, whatever needs a whole tick has the schedule run the rest, and this then just ends.
    """
    schedule = world.schedule
    schedule.require_savable("step")
    stages = schedule.stages(world._observers_after_tick, world._begin_drawn_tick)
    names = (runner.definition.key for runner in stages if _updates(runner))
    ran = next(names, "")
    for following in names:
        schedule.part_run = stages
        yield ran, following
        if schedule.part_run is not stages:
            return
        ran, schedule.part_run = following, None


def _updates(runner: Runner) -> bool:
    return not runner.definition.methods.keys().isdisjoint(("update", "update_all"))
