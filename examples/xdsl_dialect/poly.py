"""A small xDSL dialect of polynomials."""

from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.traits import Commutative, Pure


@irdl_attr_definition
class PolyType(ParametrizedAttribute, TypeAttribute):
    name = "poly.poly"


@irdl_op_definition
class AddOp(IRDLOperation):
    """The sum of two polynomials."""

    name = "poly.add"
    lhs = operand_def(PolyType())
    rhs = operand_def(PolyType())
    result = result_def(PolyType())
    traits = traits_def(Pure(), Commutative())
    assembly_format = "$lhs `,` $rhs attr-dict"


@irdl_op_definition
class NegOp(IRDLOperation):
    """A polynomial with the other sign."""

    name = "poly.neg"
    input = operand_def(PolyType())
    result = result_def(PolyType())
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict"


@irdl_op_definition
class SubOp(IRDLOperation):
    """The difference of two polynomials."""

    name = "poly.sub"
    lhs = operand_def(PolyType())
    rhs = operand_def(PolyType())
    result = result_def(PolyType())
    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict"


Poly = Dialect("poly", [AddOp, NegOp, SubOp], [PolyType])
