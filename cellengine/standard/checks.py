"""Checks the tweens, paths, timers, emitters and lifetimes of prefabs, before a tick meets them."""

import numpy as np

from cellengine.core.errors import Problem, error, show
from cellengine.core.plugin.check import Check, PrefabNode
from cellengine.core.prefab.template import NodeLink
from cellengine.core.schema.json_value import freeze
from cellengine.systems import motion_rules  # type: ignore[import-not-found]

NEEDS = {
    "tween": ("Tween",),
    "waypoint_path": ("FollowPaths",),
    "event_timer": ("RunTimers",),
    "particle_emitter": ("EmitParticles", "AgeParticles", "Movement"),
    "particle_life": ("AgeParticles",),
}
"""The systems without which each cell does nothing."""


def check_basics(check: Check) -> None:
    """A field that no file gives is not checked, since whoever spawns the prefab may give it."""
    # A prefab that has a problem of its own is missing from `check.prefabs`.
    has_all_prefabs = all((problem.file or "").endswith(".py") for problem in check.problems)
    for node in check.nodes("particle_emitter") if has_all_prefabs else ():
        if name := node.cells["particle_emitter"].get("prefab"):
            with check.catching("particle_emitter", node):
                motion_rules.find_particle(name, check.prefabs)
    for cell, check_node in ("tween", _check_tween), ("waypoint_path", _check_path):
        for node in check.nodes(cell):
            with check.catching(cell, node):
                check_node(check, node)
    first_users: dict[str, tuple[str, PrefabNode]] = {}
    for cell, systems in NEEDS.items():
        if user := next(check.nodes(cell), None):
            first_users = dict.fromkeys(systems, (cell, user)) | first_users
    for system, (cell, node) in first_users.items():
        check.needs(system, "it will not work", cell, node)
    for node in check.nodes("time_to_live"):
        check.needs("Expire", "it will never run out", "time_to_live", node)
    for each in check.cells.values() if not check.runs("TimeInState") else ():
        for field in (field for field in each.fields.values() if field.timed):
            cause = f"{field.name}_ticks will stay 0, because the game does not run TimeInState"
            fix = 'Add TimeInState to the end of "systems" in game.yaml.'
            check.warnings.append(Problem(cause, fix, each.file, field=field.path))


def _check_path(check: Check, node: PrefabNode) -> None:
    path = node.cells["waypoint_path"]
    if path.get("points"):
        motion_rules.read_points(path["points"])
    if "transform" not in node.cells:
        raise error("there is no transform to move", 'Add "transform: {}".')
    if isinstance(route := path.get("route"), NodeLink):
        if "points" not in (shape := node.prefab.nodes[route.node].get("map_object", {})):
            fix = 'Name a node whose "map_object" has points.'
            raise error("it is not a polyline or a polygon", fix, field="waypoint_path.route")
        motion_rules.check_route(freeze(shape["points"]).thaw())


def _check_tween(check: Check, node: PrefabNode) -> None:
    tween, nodes = node.cells["tween"], node.prefab.nodes
    for key in ("after", "again_after"):
        if isinstance(step := tween.get(key), NodeLink) and "tween" not in nodes[step.node]:
            raise error("that node has no tween", "Name a step of the sequence.", field=f"tween.{key}")
    earlier, seen = tween, set()
    while isinstance(step := earlier.get("after"), NodeLink) and step.node not in seen:
        seen.add(step.node)
        if (earlier := nodes[step.node].get("tween", {})) is tween:
            fix = 'To loop a sequence, give its first step "again_after" instead.'
            raise error("the steps wait for each other, so none starts", fix, field="tween.after")
    text = tween.get("field", "")
    if not text or text.partition(".")[0] in check.broken_cells:
        return
    place = motion_rules.find_place(text, check.cells)
    right, wrong = ("to_color", "to") if place.is_color else ("to", "to_color")
    if wrong in tween and right not in tween:
        cause = f"{show(text)} is a {'colour' if place.is_color else 'number'}"
        raise error(cause, f'Write "{right}".', field=f"tween.{wrong}")
    if "to" in tween and not place.is_color:
        place.check(np.array([tween["to"]]), tween.get("relative", False))
    target = tween.get("target")
    below_root = isinstance(target, NodeLink) and target.node  # A spawn may add cells to the root.
    if below_root and not place.is_resource and place.cell not in nodes[below_root]:
        raise error(f'that node has no "{place.cell}"', "Give it that cell.", field="tween.target")
