"""Prints, as JSON, the platform that a test's child process finds itself on."""

import importlib
import json
import platform
import subprocess
import sys


def facts() -> dict[str, object]:
    import llvmlite.binding as llvm
    import numpy

    numpy_features = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    llvm_features = llvm.get_host_cpu_features() if platform.machine() in ("x86_64", "AMD64") else {}
    return {
        "system": sys.platform,
        "machine": platform.machine(),
        "python": platform.python_version(),
        "numpy": numpy.__version__,
        "llvm": llvm.get_process_triple().partition("-")[0],
        "numpy_avx2_or_fma": any(numpy_features.get(name) for name in ("AVX2", "FMA3")),
        "llvm_avx2_or_fma": any(llvm_features.get(name) for name in ("avx2", "fma")),
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(facts()))
    else:
        print(subprocess.check_output([sys.executable, "-P", __file__, "child"], text=True))
