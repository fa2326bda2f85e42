"""A pass's lighting as one SVG group, which multiplies what is under it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cellengine.draw import Lighting, Pass

_STOPS = np.linspace(0, 1, 9)
_FALLOFF = (1 - _STOPS**2) ** 2 / (1 + _STOPS**2)
_RAYS = 128


def light_group(view: Pass, lighting: Lighting, define: Callable[[object, str, str], str]) -> Iterator[str]:
    """Each light is the polygon that its rays reach. `define` adds to the definitions, by a key."""
    (a, c), (b, d) = np.array(view.affine)[:, :2] @ lighting.ground
    yield '<g style="isolation:isolate;mix-blend-mode:multiply">'
    yield f'<rect width="{view.viewport[2]}" height="{view.viewport[3]}" fill="{_color(lighting.ambient)}"/>'
    for number, (x, y, radius, *strength, across, down, half) in enumerate(lighting.lights.tolist()):
        depths = np.full(_RAYS, math.inf) if lighting.depths is None else lighting.depths[number]
        angles = (np.arange(len(depths)) + 0.5) * (math.tau / len(depths))
        reach = np.minimum(depths / radius, 1)
        reach[np.cos(angles - math.atan2(down, across)) < math.cos(min(half, math.pi))] = 0
        points = " ".join(
            f"{u:.3f},{v:.3f}" for u, v in (reach * [np.cos(angles), np.sin(angles)]).T.tolist()
        )
        colors = tuple(_color(np.multiply(strength, part)) for part in _FALLOFF)
        stops = "".join(
            f'<stop offset="{at}" stop-color="{each}"/>' for at, each in zip(_STOPS, colors, strict=True)
        )
        fill = define(
            colors,
            "radialGradient",
            f'gradientUnits="userSpaceOnUse" cx="0" cy="0" r="1">{stops}</radialGradient>',
        )
        e, f = a * x + c * y + view.affine[0][2], b * x + d * y + view.affine[1][2]
        matrix = " ".join(f"{each:.7g}" for each in (a * radius, b * radius, c * radius, d * radius, e, f))
        style = "mix-blend-mode:screen;mix-blend-mode:plus-lighter"
        yield f'<polygon points="{points}" fill="url(#{fill})" transform="matrix({matrix})" style="{style}"/>'
    yield "</g>"


def _color(strength: Any) -> str:
    return f"#{np.rint(np.clip(strength, 0, 1) * 255).astype(np.uint8).tobytes().hex()}"
