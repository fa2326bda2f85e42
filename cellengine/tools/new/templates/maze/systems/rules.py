"""Setting up a round, winning it and losing it."""

from .cell_types import Collider, GameState, Hero, Input, Score, System, Transform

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
            elif self.world.has(other, "ghost"):
                self.game_state.next = "over"


class Rounds(System):
    resources = ["score", "game_state", "input"]
    score: Score
    game_state: GameState
    input: Input

    def __init__(self) -> None:
        self.status: int | None = None

    def on_state_enter(self, state: str) -> None:
        if state == "playing":
            self.score.points = 0
            self.world.switch_scene("level")
            self.status = self.world.find("status")
            for prefab, characters in PIECES.items():
                x, y = self.world.grid.find(characters)
                self.world.spawn_many(prefab, len(x), transform={"x": x, "y": y})

    def update(self) -> None:
        gems = len(self.world.query("gem"))
        if self.game_state.current == "over":
            outcome = "Caught" if gems else "You won"
            self.say(f"{outcome}, with {self.score.points} points. Space plays again.")
            if self.input.again_pressed:
                self.game_state.next = "playing"
        elif gems:
            self.say(f"Points: {self.score.points}")
        else:
            self.game_state.next = "over"

    def say(self, text: str) -> None:
        if self.status and (label := self.get_cell("text", self.status)):
            label.value = text
