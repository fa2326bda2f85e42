"""MkDocs hooks that build the site from the Markdown as it lies in the repository.

The site has the repository's own paths, with README.md as its front page, so every link works in both.
"""

import json
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"\[((?:[^][]|\[[^]]*\])*)\]\((?!https?:)([\w./-]+)(#[^)]*)?\)")
TARGET = re.compile(r"\]\(([\w./-]+)[#)]")
WORKER = "search/worker.js"


def links(text: str) -> list[dict[str, Any]]:
    """The pages that a text links to, as entries of the navigation."""
    return [
        {title[0].upper() + title[1:]: path} for title, path, _ in LINK.findall(text) if path.endswith(".md")
    ]


@event_priority(-100)
def on_config(config: MkDocsConfig) -> None:
    """The navigation has the headings and rows of the README's manual, and then the API reference."""
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    groups = re.findall(r"^### (.*?)\n(.*?)(?=^### |\Z)", manual, re.MULTILINE | re.DOTALL)
    pages = [
        {title: [each for each in links(text) if "docs/api.md" not in each.values()]}
        for title, text in groups
    ]
    index = (ROOT / "docs/api.md").read_text("utf-8")
    reference = [
        {title: f"docs/{path}"} for title, path in re.findall(r"^\| \[(.*?)\]\((api/.*?)\)", index, re.M)
    ]
    config.nav = [
        {"Home": "README.md"},
        {"Manual": pages},
        {"API": [{"Overview": "docs/api.md"}, *reference]},
    ]
    # The offline plugin would fetch a stand-in for web workers from another host. See on_post_build.
    config.extra["polyfills"] = [WORKER]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The theme's files, every page of docs/, and all that the README leads to."""
    kept = [file for file in files if file.src_dir != config.docs_dir]
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    for path in paths:
        for target in TARGET.findall(path.read_text("utf-8")) if path.suffix == ".md" else ():
            if (linked := (path.parent / target).resolve()).is_file() and linked not in paths:
                paths.append(linked)
    for path in paths:
        kept.append(
            File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, use_directory_urls=False)
        )
    return Files(kept)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """A block that names a file gets that as its title. A link to a folder becomes plain text."""
    folder = (ROOT / page.file.src_uri).parent
    markdown = re.sub(r"^(```\w+) +(\S+)$", r'\1 title="\2"', markdown, flags=re.MULTILINE)
    return LINK.sub(lambda link: link[1] if (folder / link[2]).is_dir() else link[0], markdown)


def on_post_build(config: MkDocsConfig) -> None:
    """A page opened from a folder may not start a worker from a file, so the search starts from its text."""
    site = Path(config.site_dir)
    (worker,) = site.glob("assets/javascripts/workers/search.*.min.js")
    source = f"URL.createObjectURL(new Blob([{json.dumps(worker.read_text('utf-8'))}]))"
    script = f"window.Worker = class extends Worker {{ constructor() {{ super({source}) }} }};\n"
    (site / WORKER).write_text(script, "utf-8")
