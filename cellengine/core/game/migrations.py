"""Finds the steps in a game's `migrations` folder. They are imported only for a save or a check."""

import inspect
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from cellengine.core.errors import Problem, error
from cellengine.core.parsing.discover import find_files, find_named
from cellengine.core.plugin.code import failure_of, import_module, register_modules
from cellengine.core.plugin.members import accepts
from cellengine.core.save.schema import MigrationStep

_NAME = re.compile(r"([0-9]{1,10})(?:_.*)?")
_TWO_VERSIONS = re.compile(r"[0-9]+_+(?:to_*)?v?([0-9]+)(?:_.*)?", re.IGNORECASE)
_NEAR_MISS = re.compile(r"_*v?([0-9]{1,10})(?![0-9])", re.IGNORECASE)


def find_steps(
    game: Path, version: int, problems: list[Problem], warnings: list[Problem]
) -> list[MigrationStep]:
    """The steps in order of version. A file whose name starts with "_" is a module for steps to import."""
    steps: dict[int, MigrationStep] = {}
    for folder in find_named(game, ["migrations"]):
        modules = register_modules(folder)
        for module, file in modules.items():
            if file.name.startswith("_"):
                continue
            if not (match := _NAME.fullmatch(file.stem)):
                fix = 'Name it like 2.py or 2_split_health.py. Start a shared module\'s name with "_".'
                problems.append(Problem("the name does not say which version it leads to", fix, str(file)))
                continue
            if both := _TWO_VERSIONS.fullmatch(file.stem):
                fix = f"Give only the one that it leads to, as in {both[1]}.py or {both[1]}_words.py."
                problems.append(Problem("the name has two versions in it", fix, str(file)))
                continue
            step = MigrationStep(int(match[1]), str(file), partial(_load, module, modules))
            if (first := steps.setdefault(step.version, step)) is not step:
                cause = f"{first.file} is also the step to version {step.version}"
                problems.append(Problem(cause, "Merge the two.", step.file))
            elif not 1 < step.version <= version:
                cause = (
                    f"the step never runs: it leads to version {step.version}, and the game's is {version}"
                )
                fix = "Name it for the version that it leads to, 2 or more, and set that in game.yaml."
                warnings.append(Problem(cause, fix, step.file))
        _warn_of_near_misses(folder, steps, warnings)
    for folder in find_named(game, ["migration"]):
        if find_files(folder, [".py"]):
            warnings.append(
                Problem("steps are not looked for here", 'Name the folder "migrations".', str(folder))
            )
    return [steps[key] for key in sorted(steps)]


def _warn_of_near_misses(folder: Path, steps: Collection[int], warnings: list[Problem]) -> None:
    for file in find_files(folder, [""]):
        match = _NEAR_MISS.match(file.relative_to(folder).parts[0])
        ignored = file.suffix.lower() != ".py" or file.name.startswith("_")
        if match and ignored and int(match[1]) not in steps:
            fix = f"If it is the step to version {int(match[1])}, make it migrations/{int(match[1])}.py."
            warnings.append(Problem("the file is not taken as a step", fix, str(file)))


def _load(name: str, modules: dict[str, Path]) -> Callable[[Any], object]:
    if isinstance(module := import_module(name, modules), Problem):
        raise failure_of([module])
    file, function = str(modules[name]), getattr(module, "migrate", None)
    if not callable(function):
        raise error("the step has no function migrate", "Define migrate(save).", file=file)
    code = getattr(function, "__code__", None)
    line = code.co_firstlineno if code and code.co_filename == file else None
    fix = "Write def migrate(save), with no yield or async."
    if not accepts(function, ["save"]):
        raise error("migrate must take the save as its one argument", fix, file=file, line=line)
    if code and code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise error("migrate must be an ordinary function", fix, file=file, line=line)
    migrate: Callable[[Any], object] = function
    return migrate
