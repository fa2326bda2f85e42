"""One tick of a world, taken a system at a time."""

from collections.abc import Iterator

from cellengine.core.schedule.runner import Runner
from cellengine.standard.api import World


def tick_in_parts(world: World) -> Iterator[tuple[str, str]]:
    """`World.step`, stopping between systems with the names of the one that ran and the one that will.

    If something needs a whole tick meanwhile, such as a save, the schedule runs the rest and this ends.
    """
    schedule = world.schedule
    schedule.require_savable("step")
    schedule.ticks_left, names = 1, list[str]()

    def pauses(runner: Runner) -> bool:
        if not runner.definition.methods.keys().isdisjoint(("update", "update_all")):
            names.append(runner.definition.key)
        return len(names) > 1

    schedule.tick(pauses)
    while (rest := schedule.rest_of_tick) is not None:
        yield names[0], names[1]
        if schedule.rest_of_tick is not rest:
            return
        names.clear()
        schedule.tick(pauses)
