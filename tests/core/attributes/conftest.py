import textwrap

import pytest

import cellengine

HEAD = """\
import datetime, enum, itertools, math, queue, random
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
from fractions import Fraction
import numpy as np
from cellengine import Color, System
"""
FILES = {
    "cells/health.json": {"hp": {"type": "i32", "default": 100}},
    "cells/log.json": {"$kind": "resource", "lines": {"type": "json", "default": []}},
    "cells/bag.json": {"things": {"type": "json", "default": []}},
    "cells/hit.json": {"$kind": "event", "amount": {"type": "i32"}},
}


class Folder:
    """A game whose code and game.yaml can be edited."""

    def __init__(self, path, source, config):
        self.path, self.save = path, path / "a.json"
        self.write(source, config)

    def write(self, source=None, config=None, **files):
        if source is not None:
            files["systems/rules.py"] = HEAD + textwrap.dedent(source)
        if config is not None:
            files["game.yaml"] = (
                f"name: t\ndraw: []\n{config}" if "draw:" not in config else f"name: t\n{config}"
            )
        for name, text in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_text(textwrap.dedent(text), "utf-8")
        return self

    def edit(self, old, new, name="systems/rules.py"):
        text = (self.path / name).read_text("utf-8")
        assert old in text
        (self.path / name).write_text(text.replace(old, new), "utf-8")

    def load(self):
        return cellengine.load(self.path)

    def saved_after(self, ticks):
        world = self.load().new_world()
        world.step(ticks)
        world.save(self.save)
        return world

    def resumed(self):
        return self.load().load_world(self.save)


@pytest.fixture
def folder(write_game):
    return lambda source, config="systems: [S]": Folder(write_game(FILES), source, config)
