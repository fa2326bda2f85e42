"""Images, found by name in a game's assets folder."""

from cellengine.draw.assets.library import Assets

__all__ = ["Assets"]
