"""What a frame shows, in terms that any renderer can draw."""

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

__all__ = [
    "Affine",
    "Backend",
    "Camera",
    "Frame",
    "FrameStats",
    "Frontend",
    "Hook",
    "Material",
    "Parts",
    "Pass",
    "Placement",
    "PlayerEvent",
    "Run",
    "Scene",
    "Sprites",
    "StaticSprites",
    "View",
    "Window",
    "WindowOptions",
]
