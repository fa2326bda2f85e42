"""`world.settings`: what the player has chosen, and the frontend that applies and keeps it."""

import locale
import math
import os
import sys
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

from cellengine.addons.input.devices import Devices
from cellengine.addons.input.plugin import input_map
from cellengine.addons.settings.controls import Buttons, is_buttons, listed_controls, rebound, with_controls
from cellengine.addons.settings.declared import Setting
from cellengine.addons.settings.settings_file import read_settings, warn, write_settings
from cellengine.core.errors import error, show, suggest
from cellengine.core.game.user_folder import user_folder
from cellengine.draw.frontend import Frontend
from cellengine.draw.player_side import PlayerSide

VOLUME, CONTROLS = "volume.", "controls"
_WRITE_AFTER = 0.5
"""The seconds without a change after which the file is written, so that dragging a slider writes it once."""


class Settings(MutableMapping[str, Any]):
    """`world.settings`: the player's choices by name, such as `settings["volume.music"] = 0.5`.

    A change applies at once. Deleting a name brings its default back. None of it is in a save, a hash or a
    replay, so a tick system that reads one raises CellEngineError, as does a wrong name or value.
    """

    def __init__(self, side: PlayerSide) -> None:
        self._side = side

    def __repr__(self) -> str:
        return f"<Settings: {', '.join(self)}>"

    @property
    def _keeper(self) -> "SettingsFrontend":
        store = self._side.world.store
        if store.busy and not store.read_only:
            fix = "Read it in a draw system or a widget. To tell the simulation, let a widget emit an event."
            raise error("a tick system cannot use the player's settings, since no replay has them", fix)
        return self._side.frontend(SettingsFrontend)

    def __iter__(self) -> Iterator[str]:
        """The names of the settings that this game has."""
        return iter(self._keeper.declared)

    def __len__(self) -> int:
        """How many there are."""
        return len(self._keeper.declared)

    def __contains__(self, name: object) -> bool:
        """Whether the game has this setting."""
        return name in self._keeper.declared

    def __getitem__(self, name: str) -> Any:
        """The player's choice, or else the default."""
        self.describe(name)
        return self._keeper.value(name)

    def __setitem__(self, name: str, value: Any) -> None:
        """Choose a value."""
        if not (setting := self.describe(name)).fits(value):
            raise error(f"the setting {show(name)} cannot be {show(value)}", setting.wanted)
        self._keeper.choose(name, float(value) if setting.kind == "slider" else value)

    def __delitem__(self, name: str) -> None:
        """Go back to the default."""
        self.describe(name)
        self._keeper.choose(name, None)

    def describe(self, name: str) -> Setting:
        """Internal: what a setting may hold."""
        if name not in (declared := self._keeper.declared):
            raise error(f"the setting {show(name)} is unknown", suggest(name, declared, "settings"))
        return declared[name]

    @property
    def controls(self) -> dict[str, Buttons]:
        """The keys and buttons of each action and each side of an axis, as in `{"move.left": ("a",)}`."""
        return dict(self._keeper.controls)

    def rebind(self, control: str, button: str) -> None:
        """Put a key in place of a control's first key, or a gamepad's button in place of its first.

        Another control that had it gets the one that it replaces.
        """
        self._keeper.choose_controls(rebound(self._keeper.controls, control, button))

    def reset_controls(self) -> None:
        """Go back to the keys and buttons of game.yaml."""
        self._keeper.choose(CONTROLS, {})

    @property
    def file(self) -> Path | None:
        """Where the settings are kept. It is None until a window opens or `use_file` is called."""
        return self._keeper.file

    def use_file(self, path: str | os.PathLike[str] | None = None) -> None:
        """Read the settings from a file, by default the player's own, and write changes to it from now on."""
        self._keeper.use_file(None if path is None else Path(path))


class SettingsFrontend(Frontend):
    order = -50

    def __init__(self, side: PlayerSide) -> None:
        self._side = side
        self.file: Path | None = None
        self._chosen: dict[str, Any] = {}
        self._unwritten: dict[str, Any] = {}
        self._quiet = 0.0
        self.controls: dict[str, Buttons] = {}
        self.declared: dict[str, Setting] = {}
        self._fullscreen = False
        self._declare()

    def value(self, name: str) -> Any:
        chosen = self._chosen.get(name)
        return chosen if self.declared[name].fits(chosen) else self.declared[name].default

    def choose(self, name: str, value: Any) -> None:
        self._chosen[name] = self._unwritten[name] = value
        self._quiet = 0.0
        self._apply(name)
        if self._side.window is None:  # No frame may follow.
            self._write()

    def choose_controls(self, controls: dict[str, Buttons]) -> None:
        """Only those that differ are kept, so that the others follow a later version of the game."""
        changed = {name: list(each) for name, each in controls.items() if each != self._usual[name]}
        self.choose(CONTROLS, changed)

    def use_file(self, path: Path | None, **for_this_run: Any) -> None:
        self.file = path or user_folder(self._side.world.game.name) / "settings.json"
        self._chosen = read_settings(self.file) | for_this_run | self._unwritten
        for name, setting in self.declared.items():
            if (value := self._chosen.get(name)) is not None and not setting.fits(value):
                warn(f"{self.file}: {name} is {show(value)}, so its default is used. {setting.wanted}")
        self._apply_all()

    def open(self) -> None:
        if (
            "language" in self.declared
            and not self._side.world.game.plugins.settings["translations"].language
        ):
            translations = self._side.world.translations
            if not translations.chosen and (spoken := translations.closest(_system_language())):
                self.declared["language"] = self.declared["language"]._replace(default=spoken)
                self._apply("language")
        window = self._side.window
        self._fullscreen = bool(window and window.fullscreen)
        asked = self._fullscreen and not self.declared["fullscreen"].default  # As by --fullscreen.
        self.use_file(self.file, **({"fullscreen": True} if asked else {}))

    def frame(self, seconds: float) -> None:
        window = self._side.window
        # F11 and a system's own choice of language change these without asking.
        if window and window.fullscreen != self._fullscreen:
            self._fullscreen = window.fullscreen
            self.choose("fullscreen", window.fullscreen)
        if "language" in self.declared and (now := self._side.world.translations.language) != self.value(
            "language"
        ):
            self.choose("language", now)
        self._quiet += seconds
        if self._quiet > _WRITE_AFTER:
            self._write()

    def reloaded(self) -> None:
        self._declare()
        self._apply_all()

    def close(self) -> None:
        self._write()

    def _declare(self) -> None:
        world = self._side.world
        plugins = world.game.plugins
        self._fullscreen = self._side.window.fullscreen if self._side.window else False
        self.declared = {"fullscreen": Setting("toggle", plugins.settings["window"].fullscreen)}
        if "translations" in world.services and len(languages := world.translations.languages) > 1:
            self.declared["language"] = Setting("choice", world.translations.language, languages)
        for bus in world.audio.buses if "audio" in world.services else ():
            self.declared[VOLUME + bus] = Setting("slider", 1.0, step=0.05)
        self.declared |= plugins.named("settings").declared
        self._usual = listed_controls(declared) if (declared := input_map(world.game)) else {}
        self.controls = dict(self._usual)

    def _apply_all(self) -> None:
        for name in (*(each for each in self.declared if self._chosen.get(each) is not None), CONTROLS):
            self._apply(name)

    def _apply(self, name: str) -> None:
        world, window = self._side.world, self._side.window
        if name == "fullscreen" and window:
            window.fullscreen = self.value(name)
            self._fullscreen = window.fullscreen
        elif name == "language":
            world.translations.language = self.value(name)
        elif name.startswith(VOLUME):
            # Loudness is heard by ratios, so half way on a slider is a quarter of the amplitude.
            world.audio.set_volume(name.removeprefix(VOLUME), self.value(name) ** 2)
        elif name == CONTROLS and (declared := input_map(world.game)):
            stored = chosen if isinstance(chosen := self._chosen.get(CONTROLS), dict) else {}
            own = {
                key: tuple(each) for key, each in stored.items() if key in self._usual and is_buttons(each)
            }
            self.controls = self._usual | own
            self._side.frontend(Devices).rebind(with_controls(declared, own))

    def _write(self) -> None:
        self._quiet = -math.inf  # After a failure it tries again at the next change, and at the close.
        if self.file is not None and self._unwritten and write_settings(self.file, self._unwritten):
            self._unwritten = {}


def _system_language() -> str | None:
    if sys.platform == "win32":
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage())
    return locale.getlocale()[0]
