"""What shots hit, and what comes of it."""

import math
import random

from cellengine import NO_ENTITY, System

from ..shared.rules import WEAPONS, trace

DOWN_TICKS, RANGER_POINTS = 90, 50


class ResolveShots(System):
    def update_all(self):
        for shot in self.read("fired"):
            self.world.get(shot.shooter, "health").shielded = False  # A shield is no place to snipe from.
            # Lag compensation: the targets are where the shooter's screen had them.
            seen = self.world.spatial.seen_by(self.world.get(shot.shooter, "net_owner").player)
            struck = trace(self.world.grid, seen, shot).entity.tolist()
            for target in sorted(set(struck) - {NO_ENTITY}):
                damage = WEAPONS[shot.slot].damage * struck.count(target)
                self.emit("hit", target=target, attacker=shot.shooter, damage=damage)
            self.emit("shot", shooter=shot.shooter, slot=shot.slot, x=shot.x, y=shot.y, aim=shot.aim)


class ApplyHits(System):
    def update(self):
        for hit in self.read("hit"):
            health, stance = self.get_cell("health", hit.target), self.get_cell("stance", hit.target)
            if health is None or health.hp == 0 or health.shielded or (stance and stance.pose == "dash"):
                continue
            health.hp = max(health.hp - hit.damage, 0)
            x, y, _ = self.world.world_position(hit.target)
            self.emit("hurt", target=hit.target, x=x, y=y, damage=hit.damage, fatal=health.hp == 0)
            if health.hp == 0:
                fall = self.slay if stance is None else self.knock_down
                points = fall(hit, x, y)
                if victor := self.get_cell("ranger", hit.attacker):
                    victor.score += points

    def slay(self, hit, x, y):
        monster = self.world.get(hit.target, "monster")
        self.drop(["gem"] * monster.gems, x, y)
        if monster.guards:
            self.drop([monster.guards] * len(self.world.query("ranger")), x, y)
        if (luck := random.random()) < 0.24:
            self.drop([("potion", "scatter", "rail")[int(luck / 0.08)]], x, y)
        self.despawn(hit.target)
        return monster.gems * 10

    def knock_down(self, hit, x, y):
        get = self.world.get
        bag, name = get(hit.target, "bag"), get(hit.target, "ranger").name
        get(hit.target, "health").wait, get(hit.target, "collider").layer = DOWN_TICKS, 0
        spilt = min(bag.gems // 2, 12)
        bag.gems -= spilt
        self.drop(["gem"] * spilt, x, y)
        victor = self.get_cell("ranger", hit.attacker)
        self.emit("news", text=f"{victor.name} got {name}" if victor else f"The monsters got {name}")
        return RANGER_POINTS

    def drop(self, prefabs, x, y):
        """What is dropped runs out, so a world that goes on for ever does not fill up."""
        for prefab in prefabs:
            angle = random.uniform(0, math.tau)
            distance = 8 + random.uniform(0, 8 * math.sqrt(len(prefabs) * 3))
            dx, dy = math.cos(angle) * distance, math.sin(angle) * distance
            to_x, to_y, _, _ = self.world.grid.slide(x, y, dx, dy, radius=8)
            self.spawn(prefab, transform={"x": to_x, "y": to_y}, time_to_live={"ticks": 900})
