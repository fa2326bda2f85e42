"""A turn lasts a few ticks. The hero acts in the first, and the monsters half way through."""

import math
import random

from cellengine import NO_ENTITY, System

TURN = 5
STEPS = (1, 0), (0, 1), (-1, 0), (0, -1)


class TakeOrders(System):
    cells = ["orders", "place"]
    resources = ["input", "quest"]
    held = -1

    def update(self, orders, place, input, quest):
        way = -1
        if math.hypot(input.move_x, input.move_y) > 0.5:
            # Up the screen lies between two of the grid's ways. The 0.1 picks the one to its right.
            way = round(math.atan2(input.move_y, input.move_x) / (math.pi / 2) + 0.1) % 4
        if way >= 0 and (way != self.held or quest.clock == 0):
            orders.kind, orders.target = "go", NO_ENTITY
            orders.x, orders.y = place.x + STEPS[way][0], place.y + STEPS[way][1]
        elif input.go_pressed and self.is_known(input):
            orders.kind, orders.target = "go", input.pointer_entity
            orders.x, orders.y = input.pointer_x, input.pointer_y
        elif input.rest_pressed:
            orders.kind = "rest"
        self.held = way

    def is_known(self, input):
        return input.pointer_entity or self.world.grid.explored_at(input.pointer_x, input.pointer_y)


class HeroTurn(System):
    cells = ["orders", "place", "fighter"]
    resources = ["quest"]

    def update(self, orders, place, fighter, quest):
        if quest.clock > 0:
            quest.clock -= 1
        elif orders.kind == "rest" or (orders.kind == "go" and self.advance(orders, place, fighter)):
            quest.clock, quest.turns = TURN - 1, quest.turns + 1
            if orders.kind == "rest":
                orders.kind = "none"

    def advance(self, orders, place, fighter):
        """Takes one step of the path, or strikes what is in the way. False if there is neither to do."""
        grid, orders.kind = self.world.grid, "none"
        if self.get_cell("monster", orders.target) or self.get_cell("pickup", orders.target):
            there = self.get_cell("place", orders.target)
            orders.x, orders.y = there.x, there.y
        path = grid.path(place.x, place.y, orders.x, orders.y, diagonal=False)
        if not path or len(path) < 2 or grid.solid_at(path[1, 0], path[1, 1]):
            return False
        if foe := fighter_at(self, path[1, 0], path[1, 1]):
            self.emit("strike", attacker=self.eid, target=foe, power=fighter.attack)
        else:
            place.x, place.y, orders.kind = path[1, 0], path[1, 1], "go"
            self.emit("play_sound", clip="sounds/step", variation=0.15)
        return True


class MonsterTurn(System):
    cells = ["monster", "place", "fighter", "sprite"]
    resources = ["quest"]

    def update(self, monster, place, fighter, sprite):
        if self.quest.clock != TURN // 2:
            return
        grid, hero, kind = self.world.grid, self.world.find("hero"), monster.kind
        prey = self.get_cell("place", hero)
        if not monster.awake:
            if sprite.visible:  # It wakes, and a hero who is on a long walk stops.
                monster.awake, self.get_cell("orders", hero).kind = True, "none"
        elif random.random() < kind.idle:
            return
        elif sprite.visible and abs(prey.x - place.x) + abs(prey.y - place.y) <= kind.reach:
            self.emit("strike", attacker=self.eid, target=hero, power=fighter.attack)
        else:
            flow = grid.flow(prey.x, prey.y, diagonal=False)
            for dx, dy in STEPS:
                x, y = place.x + dx, place.y + dy
                closer = flow.distance(x, y) < flow.distance(place.x, place.y)
                if closer and not grid.solid_at(x, y) and not fighter_at(self, x, y):
                    place.x, place.y = x, y
                    break


class Glide(System):
    """Moves each picture to its place, with a hop."""

    cells = ["place", "transform", "fighter"]

    def update(self, place, transform, fighter):
        dx, dy = place.x - transform.x, place.y - transform.y
        left = math.hypot(dx, dy)
        if left > 0.9:
            transform.scale_x = math.copysign(1, dx - dy)
        share = min(1, 1 / TURN / max(left, 0.001))
        transform.x, transform.y = transform.x + dx * share, transform.y + dy * share
        transform.z = 0.16 * abs(math.sin(math.pi * left * (1 - share)))


def fighter_at(system, x, y):
    for entity in system.world.query("fighter", "place"):
        place = system.get_cell("place", entity)
        if place.x == x and place.y == y:
            return entity
    return NO_ENTITY
