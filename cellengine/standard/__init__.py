"""The core together with the plugins that every game has: the `World`, `Game` and `System` that users see."""
