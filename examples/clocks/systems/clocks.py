"""The wall decides where each hand should point, and each hand finds its own way there."""

import math

import numpy as np

from cellengine import System

from .font import BLANK, HANDS, UP, shape_at

DIM = np.array((74, 84, 118))
PALETTE = np.array(
    [(255, 214, 110), (255, 135, 105), (250, 105, 190), (165, 130, 255), (90, 200, 255), (120, 240, 190)]
)


class KeepTime(System):
    """Counts simulated minutes, which are short so that nobody has to wait."""

    resources = ["time"]
    minute_lasts: float = 60.0

    def update(self, time):
        time.seconds += self.dt
        if time.seconds >= self.minute_lasts:
            time.seconds -= self.minute_lasts
            time.hour = (time.hour + (time.minute == 59)) % 24
            time.minute = (time.minute + 1) % 60


class Choreograph(System):
    """Spells the time for the first `hold` seconds of each minute, and dances for the rest."""

    cells = ["clock"]
    resources = ["time"]
    hold: float = 6.0

    def update(self, clock):
        hour, minute, seconds = self.time.hour, self.time.minute, self.time.seconds
        row = self.get_cell("row", clock.row).number
        x, y = clock.column - 9.5, row - 4.5
        # Each change of figure spreads outwards from the middle of the wall.
        beat = seconds - math.hypot(x, y) * 0.05
        if beat < 0:
            return

        shape = shape_at(clock.column, row, hour, minute)
        if beat >= self.hold:
            clock.aim = dance(minute % 3, x, y, seconds)
            clock.light = 1.0
        elif shape != BLANK:
            clock.aim = HANDS[shape]
            clock.light = 1.0
        else:  # A clock that is no part of a digit tells the same time in the usual way.
            clock.aim = UP + math.tau * (hour + minute / 60) / 12, UP + math.tau * minute / 60
            clock.light = 0.0


def dance(figure, x, y, seconds):
    """The angles of the two hands of the clock that is x right of the middle and y below it."""
    distance, bearing = math.hypot(x, y), math.atan2(y, x)
    fold = 0.0
    if figure == 0:  # A whirlpool.
        angle = bearing + distance * 0.2 + seconds * 0.9
    elif figure == 1:  # Rolling waves.
        angle = math.atan(1.4 * math.sin(x * 0.55 + y * 0.25 - seconds * 1.5))
    else:  # Rings that open into petals.
        angle, fold = bearing + math.pi / 2, 0.9 * math.sin(distance * 0.6 - seconds * 1.5)
    return angle + math.pi + fold, angle - fold


class Turn(System):
    """Pulls each hand to its aim, the short way round, on a spring that is damped not to overshoot."""

    cells = ["hand", "transform"]
    stiffness: float = 6.0

    def update(self, hand, transform):
        clock = self.get_cell("clock", hand.clock)
        gap = (clock.aim[hand.number] - transform.rotation + math.pi) % math.tau - math.pi
        hand.spin += (gap * self.stiffness - 2 * hand.spin) * self.stiffness * self.dt
        transform.rotation = (transform.rotation + hand.spin * self.dt) % math.tau
        hand.light += (clock.light - hand.light) * 4 * self.dt
        # An unlit hand slims down, and the hour hand shortens.
        length = 0.85 if hand.number else 0.55
        transform.scale_x = length + (1 - length) * hand.light
        transform.scale_y = 0.45 + 0.55 * hand.light


class Glow(System):
    """Tints the hands along a slowly drifting rainbow."""

    cells = ["hand", "sprite"]

    def update(self, hand, sprite):
        x, y, _ = self.world.world_position(self.eid)
        place = ((x + y * 0.6 + 450) / 2000 + self.tick * self.dt * 0.02) * len(PALETTE)
        stop = math.floor(place)
        before, after = PALETTE[stop % len(PALETTE)], PALETTE[(stop + 1) % len(PALETTE)]
        lit = before + (after - before) * (place - stop)
        sprite.color.r, sprite.color.g, sprite.color.b = DIM + (lit - DIM) * hand.light
