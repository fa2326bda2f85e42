"""In version 1 the title and the pause were states of the world."""


def migrate(save):
    states = save["game_state"]
    for field in ("current", "next", "previous"):
        states[field][states[field] == "paused"] = "playing"
        states[field][states[field] == "menu"] = "game_over"  # From there, the player starts a new game.
