"""Pictures, atlases, materials and plugins' files, found by name in a game's assets folders."""

from cellengine.draw.assets.library import BaseAssets

__all__ = ["BaseAssets"]
