"""A feature that a game does not use is not imported."""

import subprocess
import sys

import pytest
from PIL import Image

PLAY = """
import sys, cellengine
game = cellengine.load(sys.argv[1])
world = game.new_world()
world.step(2)
world.save(sys.argv[2])
game.load_world(sys.argv[2]).draw()
print(*sys.modules)
"""
MAP = """<map orientation="orthogonal" width="1" height="1" tilewidth="4" tileheight="4">
<tileset firstgid="1" name="t" tilewidth="4" tileheight="4"><image source="t.png"/></tileset>
<layer name="ground" width="1" height="1"><data encoding="csv">1</data></layer></map>"""


@pytest.mark.parametrize("start", ["box", "level"])
def test_only_what_is_used_is_imported(tmp_path, start):
    (game := tmp_path / "game").mkdir()
    (game / "game.yaml").write_text(f"name: plain\nstart: {start}\ndraw: [Render]\n")
    if start == "box":
        (game / "prefabs").mkdir()
        (game / "prefabs/box.yaml").write_text("cells: {transform: {}, sprite: {width: 4, height: 4}}")
    else:
        (game / "assets").mkdir()
        (game / "assets/level.tmx").write_text(MAP)
        Image.new("RGB", (4, 4)).save(game / "assets/t.png")
    command = [sys.executable, "-c", PLAY, game, tmp_path / "save.json"]
    modules = subprocess.check_output(command, text=True, timeout=120).split()

    def loaded(addon):
        return {name.split(".")[3] for name in modules if name.startswith(f"cellengine.addons.{addon}.")}

    assert "PIL" not in modules
    assert loaded("collision") | loaded("navigation") <= {"plugin", "systems"}
    assert (loaded("tilemap") == {"plugin"}) == (start == "box")
