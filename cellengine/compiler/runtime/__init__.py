"""Compiles LLVM text for this processor, keeps the machine code on disk, and loads it."""
