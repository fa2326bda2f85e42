"""Turns Python into machine code.

`systems` and `native` read Python: a system's `update`, and a function marked `@native`. `codegen` has the
typed intermediate form and writes it as LLVM. `runtime` compiles, caches and loads that. `fallback` speeds up
the systems that stay in Python. `programs` is the entry point for systems, and `native.function` for native
functions.
"""
