from cellengine import System


class Outbreak(System):
    cells = ["person"]
    people: int = 500
    contagion: float = 0.2
    recovery: float = 0.1

    def start(self):
        self.everyone = self.world.spawn_many(None, self.people - 5, person={})
        self.world.spawn_many(None, 5, person={"state": "ill"})

    def update(self, person):
        if person.state != "ill":
            return
        met = self.get_cell("person", self.everyone[int(self.random() * len(self.everyone))])
        if met.state == "well" and self.random() < self.contagion:
            met.state = "ill"
        if self.random() < self.recovery:
            person.state = "immune"
