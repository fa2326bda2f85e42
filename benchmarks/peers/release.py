"""The last release of cellengine, as a peer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASE, RELEASE_COMMIT = "cellengine 0.1.0", "ffc0490"


def install_release() -> tuple[Path, Path]:
    """The release's Python and its shooter. It comes from git's history, with the versions that it pinned."""
    home = Path(sys.prefix, f"release-{RELEASE_COMMIT}")
    source, stamp = home / "source", home / "installed.txt"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not stamp.exists():
        print(f"Installing {RELEASE} in {home}", file=sys.stderr)
        archive = home / "source.zip"
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True, stdout=sys.stderr)
        subprocess.run(["git", "archive", "-o", archive, RELEASE_COMMIT], check=True, cwd=ROOT)
        shutil.unpack_archive(archive, source)
        install = [python, "-m", "pip", "install", "-q", "-c", source / "constraints.txt", source]
        subprocess.run([*map(str, install)], check=True, stdout=sys.stderr)
        stamp.touch()
    return python, source / "examples" / "shooter"
