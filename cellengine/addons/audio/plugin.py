"""Attaches sound: its cells, the `audio` section, the reader of sound files and the player's side."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cellengine.addons.audio import SUFFIXES
from cellengine.addons.audio.clock import SoundClock
from cellengine.addons.audio.config import AudioConfig, AudioSettings
from cellengine.addons.audio.frontend import AudioFrontend
from cellengine.addons.audio.service import Audio
from cellengine.addons.states.plugin import StatesPlugin
from cellengine.compiler.native.function import warm_up
from cellengine.core.errors import show
from cellengine.core.game.data import GameData
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import Drawing


class AudioPlugin(Plugin):
    requires = ("draw", "states")
    sections = {"audio": AudioSettings}
    config: AudioConfig

    def asset_readers(self) -> Mapping[str, Callable[[Any, Path], Any]]:
        return dict.fromkeys(SUFFIXES, _read_file)

    def finish(self, draft: GameDraft) -> None:
        states = self.plugins.of(StatesPlugin).states
        self.config = AudioConfig(self.settings.get("audio") or AudioSettings(), states)
        section = draft.document.entries.get("audio")
        for state in (each for each in self.config.paused_in if each not in states):
            line = section.lines["paused_in"] if isinstance(section, MappingNode) else None
            fix = draft.report.suggest(state, states, "states")
            draft.report.add(line, f"state {show(state)} is unknown", fix, "audio.paused_in")

    def services(self) -> Mapping[str, Factory]:
        return {"audio": lambda world: Audio(world, self.config)}

    def attach(self, world: BaseWorld) -> None:
        world.hooks.add(SoundClock(world, self.config))

    def warm_up(self, game: GameData) -> None:
        warm_up("cellengine.addons.audio.clock")

    def frontend(self, side: PlayerSide) -> AudioFrontend:
        return AudioFrontend(side)

    def check(self, check: Check) -> None:
        from cellengine.addons.audio.checks import check_sounds

        check_sounds(check, self.plugins.of(Drawing).assets, self.config)


def _read_file(assets: Any, path: Path) -> object:
    from cellengine.addons.audio.files import SoundFile  # It loads the decoders.

    return SoundFile(path)
