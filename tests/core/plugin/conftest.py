import textwrap

import pytest


@pytest.fixture
def with_plugins(write_game):
    """Write a game that lists each keyword as a plugin in `mods/`. Text alone is the body of its class."""

    def write(yaml="", files=None, **plugins):
        files = {"game.yaml": f"name: test\nplugins: [{', '.join(f'mods/{n}' for n in plugins)}]\n{yaml}"} | (
            files or {}
        )
        for name, own in plugins.items():
            if isinstance(own, str):
                body = textwrap.indent(textwrap.dedent(own).strip(), "    ")
                own = {"plugin.py": f"import cellengine\nclass Mine(cellengine.Plugin):\n{body}\n"}
            files |= {f"mods/{name}/{path}": content for path, content in own.items()}
        return write_game(files)

    return write
