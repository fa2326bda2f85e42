"""Three levels, each won or lost, and the quick save. The button in prefabs/result.yaml goes on."""

from cellengine import System

LEVELS = 3


class Campaign(System):
    resources = ["input", "mission"]

    def update(self, input):
        if input.quick_save_pressed:
            self.emit("loop_request", action="save")
        if input.quick_load_pressed:
            self.emit("loop_request", action="load")

    def on_state_exit(self, state):
        if state == "playing":
            return
        if state == "level_complete":
            self.mission.level += 1
        else:
            self.mission.level, self.mission.score = 1, 0
        self.world.switch_scene("level")
        self.emit("fade", direction="in")


class Judge(System):
    cells = ["player", "health", "transform"]
    resources = ["game_state", "mission"]

    def update(self, player, health, transform, game_state, mission):
        if health.hp <= 0:
            game_state.next = "game_over"
            self.spawn("blast", transform={"x": transform.x, "y": transform.y})
            self.emit("play_sound", clip="sounds/blast")
            self.despawn()
        elif not self.world.query("hive"):
            game_state.next = "won" if mission.level == LEVELS else "level_complete"

    def on_state_exit(self):
        self.world.query("sound").sound.clip = ""
        self.emit(
            "play_sound", clip="sounds/won" if self.world.query("player") else "sounds/lost", bus="music"
        )
