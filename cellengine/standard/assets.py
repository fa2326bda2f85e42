"""`Assets` as users see it, which reads the files of every standard plugin."""

from cellengine.addons.tilemap.plugin import MAP_READERS
from cellengine.draw.assets.library import READERS, BaseAssets
from cellengine.draw.plugin import Drawing


class Assets(BaseAssets):
    """A game's `assets/` folder: `game.assets`, the service `assets`, or `Assets(folder)` without a game.

    Nothing is read until it is asked for, and nothing is read twice. A file's name is its path within the
    folder, with or without its suffix: `orc`, `trees/oak.png`. `file#part` names a part of a file, such as
    an atlas's frame. Letter case counts on every platform, so that a game made on one runs on the others.

    A name that the game's folder lacks is looked up in `plugin_folders`, and a file in `override_folders`
    hides the game's. `readers` adds kinds of file, in the form that `Plugin.asset_readers` returns. A game
    passes all three from its plugins.
    """

    default_readers = {**READERS, **MAP_READERS}


class StandardDrawing(Drawing):
    """Drawing whose `game.assets` is an `Assets`."""

    assets_class = Assets
