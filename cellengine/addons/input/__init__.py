"""Input: actions and axes in game.yaml, the queue of commands, and the resource that systems read."""

INPUT = "input"
"""The resource that is made from game.yaml's `input`."""
INPUT_MARK = "player_count"
"""The field that tells that resource from a game's own of the same name."""
