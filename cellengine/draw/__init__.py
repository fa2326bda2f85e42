"""What a frame shows, in terms that any renderer can draw."""

from typing import TYPE_CHECKING

from cellengine.draw.assets.material import Material
from cellengine.draw.backend import Backend, FrameStats, Window, WindowOptions
from cellengine.draw.camera import Camera
from cellengine.draw.draw_list import DrawList as DrawList
from cellengine.draw.formats import Parts
from cellengine.draw.frame import Affine, Frame, Hook, Pass, Run, Sprites
from cellengine.draw.frontend import Frontend, PlayerEvent
from cellengine.draw.placement import Placement
from cellengine.draw.scene import Scene
from cellengine.draw.static import StaticSprites
from cellengine.draw.view import View

if TYPE_CHECKING:
    from cellengine.draw.finish import ScreenEffect
    from cellengine.draw.lighting import Lighting, LightWalls
else:

    def __getattr__(name: str) -> object:
        """Only a game with lights or effects needs these."""
        if name == "ScreenEffect":
            from cellengine.draw import finish as module
        elif name in ("Lighting", "LightWalls"):
            from cellengine.draw import lighting as module
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(module, name)


__all__ = [
    "Affine",
    "Backend",
    "Camera",
    "Frame",
    "FrameStats",
    "Frontend",
    "Hook",
    "LightWalls",
    "Lighting",
    "Material",
    "Parts",
    "Pass",
    "Placement",
    "PlayerEvent",
    "Run",
    "Scene",
    "ScreenEffect",
    "Sprites",
    "StaticSprites",
    "View",
    "Window",
    "WindowOptions",
]
