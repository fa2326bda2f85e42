"""Digits as outlines of 4 by 6 clocks. Each character shows where one clock's two hands point."""

import math

RIGHT, DOWN, LEFT, UP = 0.0, math.pi / 2, math.pi, -math.pi / 2
BLANK, COLON = " ", 10

HANDS = {
    "─": (LEFT, RIGHT),
    "│": (UP, DOWN),
    "┌": (DOWN, RIGHT),
    "┐": (LEFT, DOWN),
    "└": (UP, RIGHT),
    "┘": (LEFT, UP),
}

_FONT = (
    "┌──┐ ┌─┐  ┌──┐ ┌──┐ ┌┐┌┐ ┌──┐ ┌──┐ ┌──┐ ┌──┐ ┌──┐     ",
    "│┌┐│ └┐│  └─┐│ └─┐│ ││││ │┌─┘ │┌─┘ └─┐│ │┌┐│ │┌┐│ ┌┐  ",
    "││││  ││  ┌─┘│ ┌─┘│ │└┘│ │└─┐ │└─┐   ││ │└┘│ │└┘│ └┘  ",
    "││││  ││  │┌─┘ └─┐│ └─┐│ └─┐│ │┌┐│   ││ │┌┐│ └─┐│ ┌┐  ",
    "│└┘│ ┌┘└┐ │└─┐ ┌─┘│   ││ ┌─┘│ │└┘│   ││ │└┘│ ┌─┘│ └┘  ",
    "└──┘ └──┘ └──┘ └──┘   └┘ └──┘ └──┘   └┘ └──┘ └──┘     ",
)


def shape_at(column, row, hour, minute):
    """Which of HANDS a clock shows when the wall reads hour:minute. The wall has a blank border."""
    x, y = column - 1, row - 2
    if not (0 <= x < 18 and 0 <= y < 6):
        return BLANK
    if 8 <= x < 10:
        return _FONT[y][COLON * 5 + x - 8]
    number = hour if x < 8 else minute
    x %= 10
    digit = number // 10 if x < 4 else number % 10
    return _FONT[y][digit * 5 + x % 4]
