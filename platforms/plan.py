"""Which tests run on which platform, and how each shows that it is what it claims to be."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from platforms import environments
from platforms.environments import Python

REPLAYS = ["tests/platforms/test_replays.py"]
CORE = [*REPLAYS, "tests/core/store", "tests/compiler", "tests/core/save", "tests/app/replay"]
WITHOUT_GL = ["tests/setup/test_without_gl.py"]
DRAWING = ["tests/renderers", "tests/draw/assets/test_text.py", "tests/tools/cli/test_pictures.py"]
SERVING = ["tests/net/test_server.py", "tests/net/test_sockets.py", "tests/hosting/test_serving.py"]
# With DRAWING and SERVING, something that uses each library that we depend on.
LIBRARIES = [
    "tests/addons/input/test_devices.py",
    "tests/addons/tilemap/test_reader.py",
    "tests/core/game/test_config.py",
    "tests/core/parsing/test_yaml_reader.py",
    "tests/draw/assets/test_images.py",
    "tests/hosting/database/test_stores.py",
    "tests/hosting/monitoring/test_deploy.py",
    "tests/net/test_accounts.py",
    "tests/tools/cli/test_run.py",
    "tests/tools/reload/test_watching.py",
]


@dataclass(frozen=True)
class Platform:
    python: Callable[[], AbstractContextManager[Python]]
    tests: list[str]
    examples: int
    """The most that a property test tries."""
    facts: dict[str, object] = field(default_factory=dict)
    """What `probe.py` must report."""


_NO_AVX = {"machine": "x86_64", "numpy_avx2_or_fma": False, "llvm_avx2_or_fma": False}

# The slowest come first, so that two at a time end soonest.
PLATFORMS = {
    "arm64": Platform(environments.arm64, CORE + WITHOUT_GL, 5, {"machine": "aarch64", "llvm": "aarch64"}),
    "sse": Platform(environments.sse, CORE, 5, _NO_AVX),
    "windows": Platform(environments.windows, CORE + DRAWING + SERVING + WITHOUT_GL, 15, {"system": "win32"}),
    "oldest": Platform(environments.oldest, CORE + DRAWING + SERVING + LIBRARIES, 15),
    "host": Platform(environments.host, CORE + DRAWING + SERVING + WITHOUT_GL, 1000),
}
