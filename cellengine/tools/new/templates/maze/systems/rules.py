"""Setting up a round, winning it and losing it."""

from .cell_types import Collider, GameState, Hero, Score, System, Transform

PIECES = {"wall": "#", "floor": ".HG*", "hero": "H", "ghost": "G", "gem": "*"}


class Touch(System):
    cells = ["hero", "transform", "collider"]
    resources = ["score", "game_state"]
    score: Score
    game_state: GameState

    def update(self, hero: Hero, transform: Transform, collider: Collider) -> None:
        for other in self.world.spatial.within(transform.x, transform.y, collider.radius):
            if gem := self.get_cell("gem", other):
                self.score.points += gem.worth
                self.despawn(other)
                self.emit("play_sound", clip="sounds/gem")
            elif self.world.has(other, "ghost"):
                self.emit("play_sound", clip="sounds/caught")
                self.game_state.next = "over"


class Rounds(System):
    resources = ["score", "game_state"]
    score: Score
    game_state: GameState

    def on_state_enter(self, state: str) -> None:
        if state == "playing":
            self.score.points = 0
            self.world.switch_scene("level")
            for prefab, characters in PIECES.items():
                x, y = self.world.grid.find(characters)
                self.world.spawn_many(prefab, len(x), transform={"x": x, "y": y})

    def update(self) -> None:
        if not self.world.query("gem"):
            self.game_state.next = "over"
