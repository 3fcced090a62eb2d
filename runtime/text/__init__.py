"""MLIR's generic form: reading it and printing it."""

from regraft.runtime.text.attribute_parser import parse_attribute, parse_type
from regraft.runtime.text.op_parser import CustomSyntax
from regraft.runtime.text.printer import print_ir, write_ir
from regraft.runtime.text.reader import parse_ir

__all__ = [
    "CustomSyntax",
    "parse_attribute",
    "parse_ir",
    "parse_type",
    "print_ir",
    "write_ir",
]
