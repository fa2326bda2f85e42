"""The layers of docs/project/architecture.md hold."""

import ast
import re
import tomllib
from pathlib import Path

import pytest
from importlinter.cli import lint_imports

import cellengine
import cellengine.draw

ROOT = Path(__file__).parents[1]
CONTENT = sorted(path for folder in ("systems", "renderers") for path in (ROOT / folder).glob("*.py"))


def test_imports_keep_the_contracts():
    assert lint_imports(str(ROOT / "pyproject.toml"), no_cache=True) == 0


def test_the_manual_lists_the_layers_in_the_order_that_is_enforced():
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    enforced = [name for layer in reversed(contract["layers"][1:]) for name in layer.split(" | ")]
    table = (
        (ROOT / "docs/project/architecture.md").read_text().partition("## Layers")[2].partition("\n## ")[0]
    )
    listed = [name for row in re.findall(r"^\|(.*?)\|", table, re.M) for name in re.findall(r"`(\w+)`", row)]
    assert listed == enforced


@pytest.mark.parametrize("path", CONTENT, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_standard_content_uses_only_what_a_game_may(path):
    public = {"cellengine": cellengine.__all__, "cellengine.draw": cellengine.draw.__all__}
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("cellengine"):
            assert {alias.name for alias in node.names} <= set(public.get(node.module, ()))
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("cellengine") for alias in node.names)
        elif (
            isinstance(node, ast.Attribute)
            and re.match("_[a-z]", node.attr)
            and path.parent.name == "systems"
        ):
            assert ast.unparse(node.value) in ("self", "cls"), f"line {node.lineno}"
