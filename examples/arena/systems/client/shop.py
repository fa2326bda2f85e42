"""Asks the server for what the player wants to buy."""

import math

from cellengine import System

from ..shared.rules import STALL_REACH


class Shop(System):
    cells = ["transform", "bag", "net_owner"]
    resources = ["input"]
    compiled = True

    def update(self, transform, bag, net_owner, input):
        if input.use_pressed[net_owner.player]:
            for stall in self.world.query("stall", "transform"):
                at = self.world.get(stall, "transform")
                if math.hypot(at.x - transform.x, at.y - transform.y) < STALL_REACH:
                    # It is listed under net.commands, so it goes to the server.
                    self.emit("buy", buyer=self.eid, stall=stall)
