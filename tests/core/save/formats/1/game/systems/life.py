"""Systems that touch each part of a world's state: ids, both kinds of random numbers, text and baselines."""

from cellengine import System


class Breed(System):
    cells = ["health"]
    without = ["frozen"]

    def update(self, health):
        roll = self.random()
        if roll < 0.1:
            self.despawn(self.eid)
        elif roll < 0.2:
            self.spawn("pair")
        elif roll < 0.4:
            health.state = "ill"


class Notice(System):
    changed = ["health"]
    resources = ["tally"]

    def update(self, health):
        self.tally.noticed += 1


class Greet(System):
    cells = ["every", "node"]
    resources = ["tally"]

    def on_enter(self, every):
        self.tally.greeted += 1
        self.tally.log.append(self.tick)
        every.label = f"pet {self.random():.3f}"
