"""Players arriving, healing, getting up again, and making their names."""

from cellengine import System

from ..shared.rules import RANGERS

SUITS, SHIELD_TICKS = 6, 75
LONGEST_NAME = 16  # What fits above a ranger's head.


def put_at_shrine(world, entity, luck):
    shrines = world.query("shrine").ids
    at = world.get(entity, "transform")
    at.x, at.y, _ = world.world_position(shrines[int(luck * len(shrines))])
    world.teleport(entity)  # So it is neither drawn nor shot on the way there.


def shield(health):
    health.shielded, health.wait = True, SHIELD_TICKS


class Greet(System):
    resources = ["this_instance"]

    def update(self, this_instance):
        for joined in self.read("client_joined"):
            ranger = self.world.get(joined.avatar, "ranger")
            if not joined.returning:
                ranger.name, ranger.suit = joined.name[:LONGEST_NAME] or "ranger", joined.player % SUITS
                put_at_shrine(self.world, joined.avatar, self.random())
            if (health := self.world.get(joined.avatar, "health")).hp > 0:
                shield(health)
            place = this_instance.name.partition("/")[0]
            self.emit("news", text=f"{ranger.name} has come to the {place}")
        for left in self.read("client_left"):
            self.emit("news", text=f"{left.name[:LONGEST_NAME] or 'ranger'} has left")
        for rumour in self.read("rumour"):
            self.emit("news", text=rumour.text)
        for refusal in self.read("transfer_refused"):
            self.emit("notice", player=refusal.player, text=f"The way is shut: {refusal.reason}")


class Drink(System):
    cells = ["bag", "health", "net_owner"]
    resources = ["input"]
    compiled = True
    heals: int = 50

    def update(self, bag, health, net_owner, input):
        if input.drink_pressed[net_owner.player] and bag.potions > 0 and 0 < health.hp < health.most:
            bag.potions -= 1
            health.hp = min(health.hp + self.heals, health.most)
            self.emit("notice", player=net_owner.player, text="Healed")


class Recover(System):
    cells = ["ranger", "health", "collider"]

    def update(self, ranger, health, collider):
        if health.wait > 0:
            health.wait -= 1
        elif health.hp == 0:
            health.hp, collider.layer = health.most, RANGERS
            put_at_shrine(self.world, self.eid, self.random())
            shield(health)
        else:
            health.shielded = False


class Rank(System):
    """The board is a resource, so it is saved with the world and outlasts those who are on it."""

    cells = ["ranger"]
    resources = ["board"]
    places: int = 5

    def update_all(self, ranger, board):
        best = dict(board.best)
        for name, score in zip(ranger.name.tolist(), ranger.score.tolist(), strict=True):
            best[name] = max(score, best.get(name, 0))
        board.best = sorted(best.items(), key=lambda row: (-row[1], row[0]))[: self.places]
