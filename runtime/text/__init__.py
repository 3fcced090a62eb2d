"""MLIR's generic form: reading it and printing it."""

from regraft.runtime.text.attribute_parser import parse_attribute, parse_type

__all__ = ["parse_attribute", "parse_type"]
