import random

from cellengine import System, tr

from .log import tell
from .turns import TURN


class PickUp(System):
    cells = ["pickup", "place"]
    resources = ["quest", "pack", "game_state"]

    def update(self, pickup, place, quest, pack):
        hero = self.get_cell("place", self.world.find("hero"))
        if quest.clock != TURN // 2 or (hero.x, hero.y) != (place.x, place.y):
            return
        item, sound = pickup.item, "sounds/found"
        if item.kind == "goal":
            self.game_state.next, sound = "won", "sounds/won"
        elif item.kind == "gold":
            coins, sound = random.randint(1, item.power), "sounds/gold"
            pack.gold += coins
            tell(quest, tr("log.gold", n=coins))
        elif "" in pack.bag:
            pack.bag[list(pack.bag).index("")] = item
            tell(quest, tr("log.found", item=item.name))
        else:
            tell(quest, tr("log.full"))
            return
        self.emit("play_sound", clip=sound)
        self.despawn()


class UseItems(System):
    """Dragging from slot to slot needs no code. This is for a press on a slot."""

    cells = ["orders", "fighter"]
    resources = ["input", "quest", "pack"]

    def update(self, orders, fighter, input, pack):
        pack.bin = ""
        for use in self.read("use"):
            self.use(use.index, orders, fighter)
        if input.drink_pressed:
            for index, item in enumerate(pack.bag):
                if item and item.kind == "potion":
                    self.use(index, orders, fighter)
                    break

    def use(self, index, orders, fighter):
        pack, item = self.pack, self.pack.bag[index]
        if not item:
            return
        if item.kind == "potion":
            healed = min(item.power, fighter.max_hp - fighter.hp)
            fighter.hp, pack.bag[index], orders.kind = fighter.hp + healed, "", "rest"
            tell(self.quest, tr("log.healed", n=healed))
            self.emit("play_sound", clip="sounds/drink")
        elif item.kind == "scroll":
            pack.bag[index], orders.kind = "", "rest"
            tell(self.quest, tr("log.fire"))
            self.emit("play_sound", clip="sounds/fire")
            for monster in self.world.query("monster"):
                if self.get_cell("sprite", monster).visible:
                    self.emit("strike", attacker=self.eid, target=monster, power=item.power)
        else:
            part = ("weapon", "armor", "charm").index(item.kind)
            pack.bag[index], pack.worn[part] = pack.worn[part], item
            self.emit("play_sound", clip="sounds/equip")
