"""A clock, a world and a window that do nothing but record what the loop asks of them."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from cellengine import Assets
from cellengine.app.loop import loop as loop_module
from cellengine.app.loop import window as window_module
from cellengine.core.hooks import WorldHooks
from cellengine.draw.window_config import WindowConfig


class FakeClock:
    def __init__(self):
        self.now = 1000.0
        self.slept = 0.0

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        assert seconds >= 0
        self.now += seconds
        self.slept += seconds


class FakeWorld:
    def __init__(self, clock, tick_rate=60, tick_cost=0.0):
        self.clock, self.tick_cost = clock, tick_cost
        self.game = SimpleNamespace(name="fake", tick_rate=tick_rate, assets=Assets("none"), prefabs={})
        self.game.folder, self.game.plugins = (
            Path("fake"),
            SimpleNamespace(warm_up=lambda *_: None, of=lambda _: SimpleNamespace(window=WindowConfig())),
        )
        self.hooks = WorldHooks()
        self.player_side = SimpleNamespace(pauses=set(), taken=set(), window=None, existing=list)
        self.player_side.attach = self.player_side.detach = lambda *_: None
        self.tick = 0
        self.systems = ()

    def step(self):
        self.tick += 1
        self.clock.now += self.tick_cost

    def subscribe(self, event, callback):
        return lambda: None

    def draw(self, alpha):
        return (self.tick, alpha)


class FakeWindow:
    """Closes after `polls` polls. `keys` maps the number of a poll to what it returns."""

    def __init__(self, clock, polls=100_000, keys=None, present_cost=0.0):
        self.clock, self.last_poll, self.keys, self.present_cost = clock, polls, keys or {}, present_cost
        self.polls = 0
        self.closed = self.fullscreen = False
        self.refresh_rate = 60
        self.frames, self.titles = [], []

    def render(self, frame):
        self.frames.append(frame)

    def present(self):
        self.clock.now += self.present_cost

    def poll(self):
        self.polls += 1
        self.closed = self.polls > self.last_poll
        return self.keys.get(self.polls, [])

    def set_title(self, text):
        self.titles.append(text)


@pytest.fixture
def clock(monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr(loop_module, "time", fake)
    monkeypatch.setattr(window_module, "time", fake)
    return fake


@pytest.fixture
def make_loop(clock):
    return lambda after_tick=None, **world: loop_module.Loop(
        FakeWorld(clock, **world), after_tick=after_tick, debug=True
    )


@pytest.fixture
def make_window(clock):
    return lambda **options: FakeWindow(clock, **options)
