"""Bridges to xDSL and mlir-opt, which know the dialects' custom syntax."""
