"""xDSL's printer, with types and attributes as MLIR has them."""

from __future__ import annotations

import math

from xdsl.dialects import builtin
from xdsl.ir import Attribute
from xdsl.printer import Printer

from regraft.runtime.bridges.xdsl import floats
from regraft.runtime.bridges.xdsl.elements import Storage
from regraft.runtime.ir.types import F64


class ExactPrinter(Printer):
    """Prints each type and attribute so that MLIR reads the same one back."""

    def print_attribute(self, attribute: Attribute) -> None:
        if type(attribute) is builtin.FloatAttr:
            bits = floats.to_bits(attribute.value.data, attribute.type)
            self.print_string(f"{floats.spell(bits, attribute.type)} : ")
            self.print_attribute(attribute.type)
        elif type(attribute) is builtin.DenseIntOrFPElementsAttr:
            storage = Storage(attribute.get_shape(), attribute.get_element_type())
            self.print_string(f"dense<{storage.spell(attribute.data.data)}> : ")
            self.print_attribute(attribute.type)
        elif type(attribute) is builtin.DenseArrayBase and isinstance(
            attribute.elt_type, builtin.AnyFloat
        ):
            self._print_float_array(attribute.data.data, attribute.elt_type)
        else:
            super().print_attribute(attribute)

    def _print_float_array(self, data: bytes, type: builtin.AnyFloat) -> None:
        body = ", ".join(
            floats.spell(int.from_bytes(data[at : at + type.size], "little"), type)
            for at in range(0, len(data), type.size)
        )
        self.print_string(f"array<{type.name}{': ' if body else ''}{body}>")

    def print_float(self, value: float, type: builtin.AnyFloat) -> None:
        """A float in the syntax of a dialect.

        A finite one is a decimal, since a dialect may take hexadecimal for an `f64`.
        """
        text = floats.spell(floats.to_bits(value, type), type)
        if text.startswith("0x") and math.isfinite(value):
            if not isinstance(value, floats.Approximate):
                text = F64.format.spell(F64.format.encode(value))
        self.print_string(text)
