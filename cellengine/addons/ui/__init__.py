"""The interface: widgets as prefabs, bound to the world's fields.

`model` is what a widget means, which the simulation and servers use too. `view` is the player's side.
"""

COMMAND = "ui_command"
"""The event in which all that a player does to a widget enters the world."""
WAITING = "ui_waiting"
"""The resource that holds the commands which wait for the next tick."""
THEMES = (".theme",)
DEFAULT_THEME = "ui/default.theme"
