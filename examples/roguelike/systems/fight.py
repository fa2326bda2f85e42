import math
import random

from cellengine import System, tr

from .floors import leave
from .log import tell


class Fight(System):
    resources = ["quest", "game_state"]
    services = ["tables"]

    def update(self):
        for strike in self.read("strike"):
            victim, place = self.get_cell("fighter", strike.target), self.get_cell("place", strike.target)
            if not victim or victim.hp == 0 or not self.world.alive(strike.attacker):
                continue
            wounds = max(1, strike.power - victim.defense + random.randint(-1, 1))
            victim.hp = max(0, victim.hp - wounds)
            self.show(strike, place, wounds)
            if monster := self.get_cell("monster", strike.target):
                self.wound_monster(strike.target, monster.kind, victim, place, wounds)
            else:
                kind = self.get_cell("monster", strike.attacker).kind
                tell(self.quest, tr("log.hurt", who=kind.name, n=wounds))
                self.emit("play_sound", clip="sounds/hurt", variation=0.1)
                self.emit("shake", strength=min(wounds, 4), seconds=0.2)
                if victim.hp == 0:
                    self.game_state.next = "dead"
                    self.emit("play_sound", clip="sounds/dead")

    def wound_monster(self, entity, kind, victim, place, wounds):
        self.emit("play_sound", clip="sounds/hit" if victim.hp else "sounds/slain", variation=0.1)
        if victim.hp:
            tell(self.quest, tr("log.hit", who=kind.name, n=wounds))
            return
        tell(self.quest, tr("log.slain", who=kind.name))
        self.quest.kills += 1
        self.quest.xp += kind.xp
        self.despawn(entity)
        if item := self.tables.loot.pick(by="weight", monster=kind).item:
            leave(self, item, place.x, place.y)

    def show(self, strike, place, wounds):
        """The attacker lunges, until Glide brings it back, and from afar throws fire. The victim flashes."""
        body, there = self.get_cell("transform", strike.attacker), {"x": place.x, "y": place.y}
        if math.hypot(place.x - body.x, place.y - body.y) > 1.4:
            flight = {"x": (place.x - body.x) * 8, "y": (place.y - body.y) * 8}
            self.spawn("bolt", transform={"x": body.x, "y": body.y}, velocity=flight)
        angle = math.atan2(place.y - body.y, place.x - body.x)
        dx, dy = 0.45 * math.cos(angle), 0.45 * math.sin(angle)
        body.x, body.y, body.scale_x = body.x + dx, body.y + dy, math.copysign(1, dx - dy)
        self.get_cell("sprite", strike.target).color = "#ff3030"
        self.add(strike.target, "tween", field="sprite.color", to_color="#ffffff", seconds=0.25, time=0)
        drift, is_hero = random.uniform(-1, 1), self.world.has(strike.target, "orders")
        text = {"value": f"-{wounds}", "color": "#ff7868" if is_hero else "#ffffff"}
        self.spawn("number", transform=there, velocity={"x": drift, "y": -drift}, text=text)
        self.spawn("burst", transform=there)


class Train(System):
    """The hero's strength comes from their level and from what they wear."""

    cells = ["orders", "fighter"]
    resources = ["quest", "pack"]

    def update(self, orders, fighter, quest, pack):
        if quest.xp >= quest.level * 10:
            quest.xp, quest.level = quest.xp - quest.level * 10, quest.level + 1
            fighter.hp = fighter.max_hp = fighter.max_hp + 6
            tell(quest, tr("log.level", level=quest.level))
            self.emit("play_sound", clip="sounds/level")
        worn = [item for item in pack.worn if item]
        fighter.attack = 1 + quest.level + sum(item.attack for item in worn)
        fighter.defense = sum(item.defense for item in worn)
