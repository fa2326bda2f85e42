"""Reads one data file into a tree."""

from pathlib import Path

from cellengine.core.parsing.json_reader import parse_json
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.text import read_file_text
from cellengine.core.parsing.tree import MappingNode, Node
from cellengine.core.parsing.yaml_reader import parse_yaml


def read_json(path: Path, report: Report) -> Node | None:
    """Parse a JSON file into a tree. On failure, report the problem and return None."""
    with report.catching():
        return parse_json(read_file_text(path), report)
    return None


def read_yaml(path: Path, report: Report) -> Node | None:
    """Like `read_json`. Top-level keys that start with `x-` are there to hold anchors, and are left out."""
    root = None
    with report.catching():
        root = parse_yaml(read_file_text(path), report)
    if isinstance(root, MappingNode):
        return root.without({key for key in root.entries if key.startswith("x-")})
    return root
