"""What the player does: look around, choose a plan, place it, hurry, save and load."""

import math

import numpy as np

from cellengine import NO_ENTITY, System

from .land import tiles_under

HURRY = 8


def announce(system, words):
    system.colony.notice, system.colony.notice_until = words, system.tick + round(3 / system.dt)


def spot(input, plan):
    """The middle of the footprint that is nearest to the pointer."""
    half = plan.size / 2
    return math.floor(input.pointer_x - half + 0.5) + half, math.floor(input.pointer_y - half + 0.5) + half


class Shortcuts(System):
    resources = ["input", "colony"]

    def update(self, input):
        if input.invite_pressed:
            self.colony.arriving += 500
        if input.hurry_pressed or input.hurry_released:
            self.emit("loop_request", action="speed", speed=1 if input.hurry_released else HURRY)
        if input.quick_save_pressed:
            announce(self, "F9 brings you back to this moment.")
            self.emit("loop_request", action="save")
        if input.quick_load_pressed:
            self.emit("loop_request", action="load")


class Pan(System):
    cells = ["camera", "transform"]
    resources = ["input"]
    compiled = True
    speed: float = 40
    edge: float = 56

    def update(self, camera, transform, input):
        # Fast-forward runs more ticks, and should not make the camera race.
        step = self.speed * self.dt / camera.zoom / (HURRY if input.hurry else 1)
        transform.x = min(max(transform.x + input.pan_x * step, 0), self.edge)
        transform.y = min(max(transform.y + input.pan_y * step, 0), self.edge)
        if input.zoom:
            camera.zoom = min(max(camera.zoom + input.zoom, 1), 4)


class Choose(System):
    """A card is chosen by its key or by a click, and then stands out."""

    cells = ["plan", "transform"]
    resources = ["input", "colony"]

    def update_all(self, plan, transform):
        input = self.input
        for card, building in zip(plan.eid, plan.building.tolist(), strict=True):
            if getattr(input, f"{building}_pressed") or (
                input.build_pressed and input.pointer_entity == card
            ):
                self.colony.chosen = card
        if input.cancel_pressed:
            self.colony.chosen = NO_ENTITY
        transform.y = np.where(plan.eid == self.colony.chosen, -26, -12)


class Place(System):
    """A click starts a site, and walls can be dragged."""

    resources = ["input", "colony"]

    def __init__(self):
        self.dragged_to = None

    def update_all(self, input):
        plan = self.get_cell("plan", self.colony.chosen)
        if plan is None or not input.build or self.world.has(input.pointer_entity, "hud"):
            self.dragged_to = None
            return
        if not input.build_pressed and (plan.size > 1 or self.dragged_to is None):
            return
        x, y = spot(input, plan)
        if not input.build_pressed:  # One tile a tick, so that a quick drag leaves no gaps.
            last_x, last_y = self.dragged_to
            dx, dy = x - last_x, y - last_y
            x, y = (last_x + np.sign(dx), last_y) if abs(dx) > abs(dy) else (last_x, last_y + np.sign(dy))
        self.dragged_to = (x, y) if plan.size == 1 else None
        tiles = tiles_under(x, y, plan.size)
        if self.world.grid.solid_at(*tiles).any():
            if input.build_pressed:
                announce(self, "Something is in the way.")
        elif self.would_cut_off(*tiles):
            announce(self, "That would cut off a part of the colony.")
        else:
            site = {"cost": plan.cost.tolist(), "clip": plan.building}
            self.spawn(plan.building, transform={"x": x, "y": y}, site=site)

    def would_cut_off(self, x, y):
        """Tries it: all free ground must stay in one piece, and touch every place that is in use."""
        world, grid = self.world, self.world.grid
        places, goals = world.query("footprint", "transform"), world.query("worker").worker.goal
        in_use = world.has(places.ids, "site") | world.has(places.ids, "store") | np.isin(places.ids, goals)
        tiles = tiles_under(places.transform.x, places.transform.y, places.footprint.size)

        grid.set_solid(x, y)
        rows, columns = np.nonzero(~grid.solid)
        free_x, free_y = grid.to_world(columns, rows)
        distance = grid.flow(free_x[:1], free_y[:1]).distance
        ways = distance(free_x, free_y), distance(*tiles)[in_use].min(axis=1), distance(x, y).min()
        grid.set_solid(x, y, solid=False)
        return any(np.isinf(lengths).any() for lengths in ways)
