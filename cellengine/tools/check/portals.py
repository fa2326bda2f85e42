"""Finds portals and places of arrival that lead nowhere."""

from collections.abc import Iterator, Mapping

from cellengine.addons.networking.instances import kind_of
from cellengine.addons.networking.plugin import instance_configs
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.standard.api import Game, World


def examine_portals(
    game: Game, worlds: Mapping[str, World], problems: list[Problem], doubts: list[Problem]
) -> None:
    """`worlds` has a new one for each instance. A missing node is only a doubt, as a system may spawn it."""
    from cellengine.hosting.names import settings_of

    for prefab in game.prefabs.values():
        for portal in (node["portal"] for node in prefab.nodes if node.get("portal", {}).get("to")):
            try:
                settings_of(game, portal["to"])
            except CellEngineError as failure:
                problems += [
                    Problem(each.cause, each.fix, prefab.file, field="portal.to") for each in failure.problems
                ]
            else:
                doubts += _missing(worlds, kind_of(portal["to"]), portal.get("at"), prefab.file, "portal.at")
    file = str(game.folder / "game.yaml")
    for name, settings in instance_configs(game).items():
        doubts += _missing(worlds, name, settings.arrive, file, f"instances.{name}.arrive")
        if len(worlds[name].query("portal")) and all(each.system != "Portals" for each in settings.systems):
            cause = "its portals will take nobody, because it does not run Portals"
            doubts.append(Problem(cause, 'Add Portals to "systems".', file, field=f"instances.{name}"))


def _missing(
    worlds: Mapping[str, World], instance: str, node: str | None, file: str, field: str
) -> Iterator[Problem]:
    if node and worlds[instance].find(node) is None:
        cause = f"{instance} starts with no node called {show(node)}"
        yield Problem(cause, "Name a node of its start prefab.", file, field=field)
