"""The typed intermediate form, and the code generator that writes it as LLVM."""
