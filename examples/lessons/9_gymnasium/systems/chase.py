from cellengine import System


class Chase(System):
    resources = ["input", "track"]
    speed: float = 3

    def start(self):
        self.track.goal = self.random() * 2 - 1

    def update(self):
        self.track.x = min(max(self.track.x + self.input.push * self.speed * self.dt, -1), 1)
