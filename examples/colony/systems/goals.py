"""Counts what the HUD shows, and sees whether the colony has all that it takes to win."""

from cellengine import System


class Tally(System):
    cells = ["plan"]
    resources = ["colony"]

    def __init__(self):
        self.stores = self.world.query("store", "inventory", without=["site"])
        self.finished = self.world.query("benefit", "animation", without=["site"])

    def update_all(self, plan):
        self.colony.stock = self.stores.inventory.goods.sum(axis=0)
        plan.standing = list(map(self.finished.animation.clip.tolist().count, plan.building.tolist()))
        if self.colony.stage == "settling" and (plan.standing >= plan.wanted).all():
            self.colony.stage = "won"
            self.emit("play_sound", clip="sounds/won")
