"""Finds colliders and bodies that will not do what their prefabs ask."""

from cellengine.core.plugin.check import Check

_FORCES = ("drag", "gravity_x", "gravity_y", "gravity_z")


def check_colliders(check: Check) -> None:
    for node in check.nodes("collider"):
        given, collider = node.cells["collider"].keys(), check.values(node, "collider")
        if "transform" not in node.cells:
            check.warn("it meets nothing without a transform", 'Add "transform: {}".', "collider", node)
        if collider["shape"] != "box" and given & {"width", "height"} and "radius" not in given:
            check.warn("a circle has no width or height", 'Add "shape: box".', "collider", node)
        if collider["response"] != "trigger" or collider["swept"]:
            check.needs("Collide", "it will be neither solid nor swept", "collider", node, "after Movement")
    for node in check.nodes("rigid_body"):
        if any(map(check.values(node, "rigid_body").get, _FORCES)):
            check.needs("Forces", "gravity and drag will not act", "rigid_body", node, "before Movement")
