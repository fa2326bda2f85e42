"""What rangers run into: orbs and loot."""

from cellengine import System

from ..shared.rules import LOOT, MOST_AMMO, MOST_CHARMS, MOST_POTIONS, ORBS, SLOTS

CHARM_HP = 20
ROUNDS = {"scatter": 12, "rail": 6}


def stow(kind, bag, gun):
    """Returns what to tell the player, or None if there is no room."""
    if kind == "gem":
        bag.gems += 1
        return "+1"
    if kind == "potion" and bag.potions < MOST_POTIONS:
        bag.potions += 1
        return "Potion"
    if kind in ROUNDS and bag.ammo[SLOTS[kind]] < MOST_AMMO:
        gun.slot = SLOTS[kind]
        bag.ammo[gun.slot] = min(bag.ammo[gun.slot] + ROUNDS[kind], MOST_AMMO)
        return f"{kind.title()} gun"
    return None


class Touch(System):
    """It asks what each player saw, so an orb that they dodged on their screen has missed."""

    cells = ["health", "transform", "net_owner"]
    compiled = False  # Only Python can ask what a player saw.

    def update(self, health, transform, net_owner):
        if health.hp == 0:
            return
        seen = self.world.spatial.seen_by(net_owner.player)
        for thing in seen.within(transform.x, transform.y, 10, mask=ORBS | LOOT):
            # Two rangers must not get one gem.
            if not self.despawning(thing) and self.take(self.eid, net_owner.player, thing):
                self.despawn(thing)
                break  # One at a time, so that the next is judged by what it has now.

    def take(self, ranger, player, thing):
        get = self.world.get
        if orb := self.get_cell("orb", thing):
            self.emit("hit", target=ranger, damage=orb.damage)
            return True
        kind = get(thing, "loot").kind
        text = self.wear(ranger) if kind == "relic" else stow(kind, get(ranger, "bag"), get(ranger, "gun"))
        if not text:
            return False
        self.emit("notice", player=player, text=text)
        if not self.world.has(thing, "time_to_live"):  # It was not dropped, so it is the map's.
            x, y, _ = self.world.world_position(thing)
            self.spawn(transform={"x": x, "y": y}, regrowth={"prefab": kind}, net_scope={"to": "nobody"})
        return True

    def wear(self, ranger):
        """A child goes with its parent: into the record of an absent player, or to another instance."""
        if len(self.world.children(ranger)) >= MOST_CHARMS:
            return None
        self.spawn(node={"parent": ranger}, transform={}, charm={})
        health, name = self.world.get(ranger, "health"), self.world.get(ranger, "ranger").name
        health.hp = health.most = health.most + CHARM_HP
        self.emit("rumour", to="*", text=f"{name} has won a relic")
        return f"A relic: {CHARM_HP} more health"


class Regrow(System):
    cells = ["regrowth", "transform"]

    def update(self, regrowth, transform):
        regrowth.seconds -= self.dt
        if regrowth.seconds <= 0:
            self.spawn(regrowth.prefab, transform={"x": transform.x, "y": transform.y})
            self.despawn()
