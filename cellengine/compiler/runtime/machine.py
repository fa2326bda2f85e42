"""Turns LLVM text into machine code for this processor, and machine code into functions in this process."""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from cellengine.compiler.codegen.ir import NEXT_MODULE
from cellengine.compiler.runtime import disk_cache, symbols
from cellengine.compiler.runtime.remarks import without_remarks

LEAN, THOROUGH = 1, 3
"""LLVM's levels of optimisation. Both vectorise. On plain loops the first is as fast, and compiles sooner."""
MAX_LOADED = 256
loaded_functions: dict[str, Callable[[int], int]] = {}
"""The latest, by key. Each lives on for as long as something else holds it."""
_lock = threading.RLock()


@cache
def _host() -> tuple[str, str, str]:
    """Start LLVM, and return the triple, processor and features to compile for."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name, address in symbols.addresses().items():
        llvm.add_symbol(name, address)
    if chosen := os.environ.get("CELLENGINE_CPU"):  # One of LLVM's names, such as x86-64-v3.
        return llvm.get_process_triple(), chosen, "+avx512f" if chosen == "x86-64-v4" else ""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def is_x86() -> bool:
    with _lock:
        return _host()[0].startswith("x86_64")


def has_avx512() -> bool:
    with _lock:
        return "+avx512f" in _host()[2].split(",")


def has_fma() -> bool:
    """Whether a fused multiply-add is one instruction."""
    with _lock:
        triple, cpu, features = _host()
    if not triple.startswith("x86_64"):
        return triple.startswith(("aarch64", "arm64"))
    return "+fma" in features.split(",") or cpu in ("x86-64-v3", "x86-64-v4")


def cache_key(*parts: str) -> str:
    """The key for machine code that depends on these parts, and otherwise only on LLVM and the processor."""
    with _lock:
        return hashlib.sha256("\n".join([llvmlite.__version__, *_host(), *parts]).encode()).hexdigest()


@cache
def _target(level: int) -> Any:
    triple, cpu, features = _host()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=level, codemodel="jitdefault", jit=True)


def optimised(text: str, level: int = THOROUGH) -> Any:
    """The module after LLVM's passes. None of them may reorder or fuse floating-point arithmetic."""
    target = _target(level)
    module, *others = map(llvm.parse_assembly, text.split(NEXT_MODULE))
    module.triple, module.data_layout = target.triple, str(target.target_data)
    for other in others:
        exported = [
            each.name
            for each in other.functions
            if not each.is_declaration and each.linkage.name == "external"
        ]
        module.link_in(other)
        for name in exported:
            module.get_function(name).linkage = "internal"
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = True
    builder = llvm.create_pass_builder(target, tuning)
    with without_remarks():
        builder.getModulePassManager().run(module, builder)
    return module


def optimised_text(text: str) -> str:
    """For linking into other modules, which then take less time to optimise."""
    with _lock:
        return str(optimised(text, LEAN))


def compile_text(text: str, level: int) -> bytes:
    """An object file, which holds no address of this process."""
    with _lock:
        return bytes(_target(level).emit_object(optimised(text, level)))


class LoadedCode:
    """An object file in executable memory, which is freed with this object."""

    def __init__(self, code: bytes) -> None:
        self._code = code  # LLVM reads it in place.
        with _lock:
            # The engine only links, and takes its target machine over, so a plain new one will do.
            target = llvm.Target.from_triple(_host()[0]).create_target_machine(opt=0, jit=True)
            self._engine = llvm.create_mcjit_compiler(empty := llvm.parse_assembly(""), target)
            self._engine.remove_module(empty)  # Or else it is compiled, which takes longer than linking.
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        """Of an exported function."""
        return int(self._engine.get_function_address(name))


def native_function(text: str, key: str = "") -> Callable[[int], int]:
    """The module's `run`. The text says all that the code depends on, so by default it gives the key."""
    key = key or cache_key(text)
    if function := stored_function(key):
        return function
    return keep_function(key, compile_text(text, THOROUGH))


def keep_function(key: str, code: bytes) -> Callable[[int], int]:
    """Store and load what `compile_text` gave."""
    disk_cache.write(key, code)
    return _load(key, code)


def stored_function(key: str) -> Callable[[int], int] | None:
    """What `native_function` gave for this key, if it is still in memory or on disk."""
    if function := loaded_functions.get(key):
        return function
    return None if (code := disk_cache.read(key)) is None else _load(key, code)


def _load(key: str, code: bytes) -> Callable[[int], int]:
    loaded = LoadedCode(code)
    function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(loaded.address("run"))
    function.code = loaded  # type: ignore[attr-defined]
    with _lock:
        loaded_functions[key] = function
        if len(loaded_functions) > MAX_LOADED:
            del loaded_functions[next(iter(loaded_functions))]
    return function
