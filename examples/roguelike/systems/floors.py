import random

from cellengine import System, tr

from .dig import dig
from .log import tell

SIGHT = 7.5
REMEMBERED = "#a4a4cc"


class Descend(System):
    """Makes the first floor, and the next whenever the hero reaches the stairs."""

    cells = ["orders", "place"]
    resources = ["quest"]

    def start(self):
        self.enter(self.quest.floor)

    def on_state_enter(self, state):
        if state == "playing":
            self.quest.name = self.quest.name.strip() or "Wren"
            tell(self.quest, tr("log.welcome", name=self.quest.name))
            tell(self.quest, tr("log.help"))

    def update(self, orders, place):
        x, y = self.world.grid.find(">")
        if len(x) and (place.x, place.y) == (x[0], y[0]) and self.quest.clock == 0:
            self.emit("fade", seconds=0.3)
            self.emit("play_sound", clip="sounds/stairs")
            self.quest.clock = 15  # Nobody moves meanwhile.
        if self.read("faded"):
            floor = self.quest.floor.below
            self.enter(floor)
            tell(self.quest, tr("log.floor", floor=floor.name))
            orders.kind = "none"

    def enter(self, floor):
        world, hero = self.world, self.world.find("hero")
        self.quest.floor, self.get_cell("sound", world.find("music")).clip = floor, floor.music
        tiles, middles = dig(floor.rooms)
        world.switch_scene("floor")
        grid = world.grid
        grid.set_tiles(tiles)

        start = grid.to_world(*middles[0])
        steps = grid.flow(*start, diagonal=False).distance
        end = max(middles, key=lambda middle: steps(*grid.to_world(*middle)))
        if floor.boss:
            self.summon(floor.boss, *grid.to_world(*end))
        else:
            grid.set_tiles([[">"]], at=end)
        for x, y in zip(*grid.find("f"), strict=True):
            self.spawn("fire", **at(x, y))

        free = [(x, y) for x, y in zip(*grid.find(".:"), strict=True) if steps(x, y) > 6]
        free = [spot for spot in free if spot != grid.to_world(*end)]
        random.shuffle(free)
        for kind in floor.monsters:
            self.summon(kind, *free.pop())
        for item in floor.treasures:
            leave(self, item, *free.pop())

        for cell, fields in at(*start).items():
            self.add(hero, cell, **fields)
        self.add(world.find("camera"), "camera_cut")
        world.teleport(hero)

    def summon(self, kind, x, y):
        fighter = {"hp": kind.hp, "max_hp": kind.hp, "attack": kind.attack, "defense": kind.defense}
        self.spawn(
            "monster", monster={"kind": kind}, fighter=fighter, animation={"clip": kind.clip}, **at(x, y)
        )


class Reveal(System):
    """Monsters show while the hero sees them, and other things once their tile is known."""

    cells = ["place", "sprite"]

    def update(self, place, sprite):
        grid, hero = self.world.grid, self.get_cell("place", self.world.find("hero"))
        seen = grid.can_see(hero.x, hero.y, place.x, place.y, SIGHT)
        if self.get_cell("orders"):
            grid.explore(place.x, place.y, SIGHT)
        elif self.get_cell("monster"):
            sprite.visible = seen
        else:
            sprite.visible, sprite.color = grid.explored_at(place.x, place.y), "#fff" if seen else REMEMBERED


def at(x, y):
    return {"place": {"x": x, "y": y}, "transform": {"x": x, "y": y}}


def leave(system, item, x, y):
    system.spawn("pickup", pickup={"item": item}, sprite={"texture": item.icon}, **at(x, y))
