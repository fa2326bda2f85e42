"""The town's stalls, and the way down to a vault."""

import math

from cellengine import System

from ..shared.rules import STALL_REACH
from .items import stow


def apart(world, one, other):
    return math.dist(world.world_position(one), world.world_position(other))


class Sell(System):
    """The engine has checked that the sender owns `buyer`. All else is the game's to check."""

    def update(self):
        get = self.world.get
        for buy in self.read("buy"):
            stall, bag = self.get_cell("stall", buy.stall), self.get_cell("bag", buy.buyer)
            # The buyer may have run on while the command was on its way.
            if stall is None or bag is None or apart(self.world, buy.buyer, buy.stall) > 2 * STALL_REACH:
                continue
            if bag.gems < stall.price:
                text = "Too few gems"
            elif text := stow(stall.sells, bag, get(buy.buyer, "gun")):
                bag.gems -= stall.price
            self.emit("notice", player=get(buy.buyer, "net_owner").player, text=text or "No room for more")


class Descend(System):
    """A party is whoever stands in the circle. A transfer to a vault that does not exist opens it."""

    resources = ["input"]

    def update(self, input):
        if not any(input.use_pressed):
            return
        for circle in self.world.query("circle"):
            radius, rangers = self.world.get(circle, "circle").radius, self.world.query("ranger", "net_owner")
            inside = [each for each in rangers if apart(self.world, each, circle) <= radius]
            party = [self.get_cell("net_owner", each).player for each in inside]
            if any(input.use_pressed[player] for player in party):
                self.emit("transfer", player=party, to=f"vault/{self.tick}")
