"""What the player does: look around, choose a plan, place it, hurry, save and load."""

import math

import numpy as np

from cellengine import NO_ENTITY, System

from .land import tiles_under

HURRY = 8


def announce(system, words):
    system.colony.notice, system.colony.notice_until = words, system.tick + round(3 / system.dt)
    system.emit("play_sound", clip="sounds/notice")


def spot(colony, plan):
    """The middle of the footprint that is nearest to where the player aims."""
    half = plan.size / 2
    return math.floor(colony.aim[0] - half + 0.5) + half, math.floor(colony.aim[1] - half + 0.5) + half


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
        transform.x = min(max(transform.x + (input.pan_x + input.aim_x / 3) * step, 0), self.edge)
        transform.y = min(max(transform.y + (input.pan_y + input.aim_y / 3) * step, 0), self.edge)
        if input.zoom:
            camera.zoom = min(max(camera.zoom + input.zoom, 1), 4)


class Aim(System):
    """The arrows aim at the middle of the view, until the mouse moves again."""

    cells = ["camera", "transform"]
    resources = ["input", "colony"]

    def __init__(self):
        self.pointer_x = self.pointer_y = 0.0
        self.keys_until = 0

    def update(self, camera, transform, input, colony):
        moved = input.pointer_x != self.pointer_x or input.pointer_y != self.pointer_y
        self.pointer_x, self.pointer_y = input.pointer_x, input.pointer_y
        if input.aim_x or input.aim_y:
            colony.aim[0], colony.aim[1] = transform.x, transform.y
            self.keys_until = self.tick + 15  # The pointer's place in the world moves with the view.
        elif moved and self.tick >= self.keys_until:
            colony.aim[0], colony.aim[1] = input.pointer_x, input.pointer_y


class Choose(System):
    """By key. The cards in prefabs/hud.yaml choose by a click."""

    cells = ["plan"]
    resources = ["input", "colony"]

    def update_all(self, plan):
        for card, building in zip(plan.eid, plan.building.tolist(), strict=True):
            if getattr(self.input, f"{building}_pressed"):
                self.colony.chosen = card
                self.emit("play_sound", clip="sounds/menu_press")
        if self.input.cancel_pressed:
            self.colony.chosen = NO_ENTITY


class Place(System):
    """A click starts a site, and walls can be dragged."""

    resources = ["input", "colony"]

    def __init__(self):
        self.dragged_to = None

    def update_all(self, input):
        plan = self.get_cell("plan", self.colony.chosen)
        if plan is None or not input.build:
            self.dragged_to = None
            return
        if not input.build_pressed and (plan.size > 1 or self.dragged_to is None):
            return
        x, y = spot(self.colony, plan)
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
            self.emit("play_sound", clip="sounds/place", variation=0.1)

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
