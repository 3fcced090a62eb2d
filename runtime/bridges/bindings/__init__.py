"""Translates files with MLIR's Python bindings, which run in a process of their own."""
