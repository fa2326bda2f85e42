"""The standard systems that spawn particles, and take them through their lives."""

import math
from typing import Any

import numpy as np

from cellengine import Color, System
from cellengine.math import atan2, cos, sin

from ._rows import Rows, few_for, groups
from .motion_rules import SLACK, find_particle

_PLAIN = {"sprite": {"width": 4, "height": 4}}
_COLORED = ("sprite", "shape", "text")


class EmitParticles(System):
    """Spawns the particles that each `particle_emitter` is due to emit, with one call for each prefab."""

    side = "client"
    cells = ["particle_emitter"]

    def __init__(self) -> None:
        self._few = few_for(self.world, "particle_emitter", ("rate", "seconds", "time", "owed"))

    def update_all(self, particle_emitter: Any) -> None:
        emitter = particle_emitter
        if not (count := len(emitter)) or (count <= self._few and self._pass_quietly(emitter.eid.tolist())):
            return
        counts, spent = self._count(emitter)
        rows = np.flatnonzero(counts)
        for prefab, part in groups(emitter.prefab, rows):
            self._spawn(emitter, prefab, rows[part], counts[rows[part]])
        if spent.any():
            self.despawn(emitter.eid[spent])

    def _pass_quietly(self, entities: list[int]) -> bool:
        """Do what `_count` does, sooner, unless one of these emitters has more to do than count time."""
        steps = []
        for emitter in (self.world.get(entity, "particle_emitter") for entity in entities):
            before = emitter.time
            now = before + self.dt * (not emitter.paused)
            owed = emitter.owed + emitter.rate * (now - before)
            ends = 0 < emitter.seconds <= now + SLACK or (emitter.despawn and not emitter.rate)
            if ends or emitter.burst or not owed + 1e-4 < 1:
                return False
            steps.append((emitter, now, owed))
        for emitter, now, owed in steps:
            emitter.time, emitter.owed = now, owed
        return True

    def _count(self, emitter: Any) -> tuple[Any, Any]:
        """Advance the emitters. Returns how many particles each emits now, and a mask of the emitters to
        despawn.
        """
        running, before = ~np.asarray(emitter.paused), np.array(emitter.time)
        seconds, rate, every = map(np.asarray, (emitter.seconds, emitter.rate, emitter.burst_every))
        end = np.where(seconds > 0, seconds, np.inf)
        now = before + self.dt * running
        now = np.where(now + SLACK >= end, np.maximum(end, before), now)
        owed = np.asarray(emitter.owed) + rate * (now - before)
        counts = np.maximum(np.floor(owed + 1e-4), 0)
        emitter.time, emitter.owed = now, np.maximum(owed - counts, 0)

        bursts, repeats = running.astype(np.float64), every > 0
        if repeats.any():
            gap = np.maximum(every, self.dt)
            bursts = np.where(repeats, np.ceil((now - SLACK) / gap) - np.ceil((before - SLACK) / gap), bursts)
        counts += bursts * np.asarray(emitter.burst)
        emitter.burst[running & ~repeats] = 0
        idle = (now >= end) | ((seconds == 0) & (rate == 0) & ~repeats)
        return counts.astype(np.intp), np.asarray(emitter.despawn) & running & idle

    def _spawn(self, emitter: Any, prefab: str, rows: Rows, counts: Rows) -> None:
        game, total = self.world.game, int(counts.sum())
        root = find_particle(prefab, game.prefabs) if prefab else _PLAIN

        def own(cell: str, field: str) -> Any:
            return root.get(cell, {}).get(field, game.cells[cell].fields[field].default)

        def of(field: str) -> Any:
            return np.asarray(getattr(emitter, field))[rows]

        def each(values: Any) -> Any:
            return values.repeat(counts, 0)

        def varied(middle: Any, spread: Any) -> Any:
            return each(middle) + each(spread) * (2 * self.random(total) - 1)

        place = self.world.transforms(emitter.eid[rows])
        (a, b), (c, d) = place.matrix.transpose(1, 2, 0)
        direction = of("direction").astype(np.float64)
        across, down = cos(direction), sin(direction)
        angle = varied(atan2(c * across + d * down, a * across + b * down), of("spread") / 2)
        speed = varied(of("speed"), of("speed_spread"))
        life = {"seconds": np.maximum(varied(of("life"), of("life_spread")), 0)}
        x, y = each(place.x) + own("transform", "x"), each(place.y) + own("transform", "y")
        if of("radius").any():
            reach, turn = each(of("radius")) * np.sqrt(self.random(total)), math.tau * self.random(total)
            x, y = x + reach * cos(turn), y + reach * sin(turn)

        colored = [cell for cell in _COLORED if cell in root]
        tint = np.array(own(colored[0], "color") if colored else (255,) * 4) / 255
        scale = own("transform", "scale_x"), own("transform", "scale_y")
        for end in ("start", "end"):
            life[f"{end}_color"] = each(np.rint(of(f"{end}_color") * tint).astype(np.uint8))
            life[f"{end}_scale"] = each(of(f"{end}_size")[:, None] * scale)
        looks = {cell: {**({} if prefab else _PLAIN[cell]), "color": life["start_color"]} for cell in colored}
        scale_x, scale_y = life["start_scale"].T
        z = each(place.z) + own("transform", "z")
        self.world.spawn_many(
            prefab or None,
            total,
            transform={"x": x, "y": y, "z": z, "scale_x": scale_x, "scale_y": scale_y},
            velocity={
                "x": speed * cos(angle) + own("velocity", "x"),
                "y": speed * sin(angle) + own("velocity", "y"),
            },
            particle_life=life,
            **looks,
        )


def _between(start: float, end: float, share: float) -> float:
    return start * (1 - share) + end * share


def _channel(start: int, end: int, share: float) -> int:
    return int(_between(start, end, share) + 0.5)


class AgeParticles(System):
    """Gives each particle the colour and size of its age. It shows its last ones for a tick, and is gone.

    What is the same at both ends is not written, which leaves it to tweens and to the game's systems.
    """

    side = "client"
    cells = ["particle_life", "transform"]
    optional = ["sprite", "shape", "text"]

    def update(self, particle_life: Any, transform: Any, sprite: Any, shape: Any, text: Any) -> None:
        life = particle_life
        if life.time >= life.seconds:
            self.despawn()
            return
        life.time = life.seconds if life.time + self.dt + SLACK >= life.seconds else life.time + self.dt
        share = life.time / life.seconds
        if life.start_scale[0] != life.end_scale[0] or life.start_scale[1] != life.end_scale[1]:
            transform.scale_x = _between(life.start_scale[0], life.end_scale[0], share)
            transform.scale_y = _between(life.start_scale[1], life.end_scale[1], share)
        start, end = life.start_color, life.end_color
        if start != end:
            color = Color(
                _channel(start.r, end.r, share),
                _channel(start.g, end.g, share),
                _channel(start.b, end.b, share),
                _channel(start.a, end.a, share),
            )
            if sprite is not None:
                sprite.color = color
            if shape is not None:
                shape.color = color
            if text is not None:
                text.color = color
