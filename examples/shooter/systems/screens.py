"""Moves between the game's states."""

from cellengine import System


class Menus(System):
    resources = ["input", "game_state", "mission"]

    def update(self, input, game_state):
        if game_state.current == "playing":
            if input.pause_pressed:
                game_state.next = "paused"
        elif input.confirm_pressed or (input.pause_pressed and game_state.current == "paused"):
            game_state.next = "playing"
        elif input.pause_pressed and game_state.current == "menu":
            self.emit("loop_request", action="quit")
        elif input.pause_pressed:
            game_state.next = "menu"

        if input.quick_save_pressed and game_state.current in ("playing", "paused"):
            self.emit("loop_request", action="save")
        if input.quick_load_pressed:
            self.emit("loop_request", action="load")

    def on_state_exit(self, state):
        if state == "level_complete":
            self.mission.level += 1
            self.world.switch_scene("level")
        elif state == "game_over":
            self.mission.level, self.mission.score = 1, 0
            self.world.switch_scene("level")


class Judge(System):
    cells = ["player", "health", "transform"]
    resources = ["game_state"]

    def update(self, player, health, transform, game_state):
        if health.hp <= 0:
            game_state.next = "game_over"
            self.spawn("blast", transform={"x": transform.x, "y": transform.y})
            self.despawn()
        elif not self.world.query("hive"):
            game_state.next = "level_complete"
