"""Objects of MLIR's Python bindings, whichever package they come from."""
