"""The manual's examples run, and its links lead somewhere.

A fenced block whose info string names a file is written into the folder `mygame`. The page's plain `python`
blocks then run in order, beside that folder. The tutorial starts from a new game, and has a test of its own.
"""

import re
import warnings
from pathlib import Path

import pytest

import cellengine

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]
TUTORIAL = ROOT / "docs/start/tutorial.md"
FENCE = re.compile(r"^```(\w*) *(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return [found.groups() for found in FENCE.finditer(page.read_text("utf-8"))]


def has_examples(page):
    return page != TUTORIAL and any(name or language == "python" for language, name, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    files = {"game.yaml": "name: mygame\n"} | {name: text for _, name, text in blocks(page) if name}
    for name, text in files.items():
        (tmp_path / "mygame" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mygame" / name).write_text(text, "utf-8")
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error", category=cellengine.CellEngineWarning):
        cellengine.load("mygame")
    names = {}
    for language, name, text in blocks(page):
        if language == "python" and not name:
            exec(compile(text, page.name, "exec"), names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text("utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        page.name
        for page in ROOT.glob("docs/**/*.md")
        if f"({page.relative_to(ROOT).as_posix()})" not in readme
    ] == []


def test_the_manual_and_the_examples_import_only_what_is_public():
    public = set(re.findall(r"^cellengine[\w.]*", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE))
    files = [*ROOT.glob("examples/**/*.py"), *ROOT.glob("cellengine/tools/new/templates/**/*.py")]
    sources = [path.read_text("utf-8") for path in files]
    sources += [text for page in PAGES for language, _, text in blocks(page) if language in ("py", "python")]
    used = set()
    for source in sources:
        used.update(re.findall(r"\bcellengine(?:\.draw|\.math|\.net|\.hosting)?\.\w+", source))
        for module, names in re.findall(r"from (cellengine[\w.]*) import (\([^)]*|.*)", source):
            used.update(f"{module}.{name}" for name in re.findall(r"\w+", names))
    assert "cellengine.System" in used
    assert used - public == set()
