"""Corrections to the custom syntax of common ops, where xDSL's is not MLIR's."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import ParseError, VerifyException

from regraft.runtime.bridges.xdsl import trust
from regraft.runtime.bridges.xdsl.parser import Utf8Parser


@cache
def mended(op_class: type[Operation]) -> type[Operation]:
    """`op_class`, or a subclass that reads and prints as MLIR does."""
    methods: dict[str, Any] = {}
    if op_class.name in _AFFINE_ACCESSES:
        methods.update(parse=classmethod(_parse_access), print=_print_access)
    if correct := _CORRECTIONS.get(op_class.name):

        def parse(subclass: Any, parser: Parser) -> Operation:
            op: Operation = super(subclass, subclass).parse(parser)
            correct(op)
            return op

        methods.update(parse=classmethod(parse))
    if op_class.name in ("arith.cmpf", "arith.cmpi"):
        methods.update(verify_=lambda op: _verify_comparison(op, op_class))
    return type(op_class.__name__, (op_class,), methods) if methods else op_class


# Comparisons. One of vectors or tensors gives an `i1` for each element, where xDSL
# knows only a single `i1`.


def _truths(compared: Attribute) -> Attribute:
    """The type of a comparison between values of the type `compared`."""
    match compared:
        case builtin.VectorType():
            return builtin.VectorType(
                builtin.i1, compared.shape, compared.scalable_dims
            )
        case builtin.TensorType():
            return builtin.TensorType(builtin.i1, compared.shape, compared.encoding)
        case builtin.UnrankedTensorType():
            return builtin.UnrankedTensorType(builtin.i1)
    return builtin.i1


def _verify_comparison(op: Operation, op_class: type[Operation]) -> None:
    if op.operands and op.result_types != (truths := _truths(op.operand_types[0]),):
        raise VerifyException(f"the result of this comparison must be {truths}")
    if len(set(op.operand_types)) > 1:
        raise VerifyException("the operands of a comparison must have one type")
    elements = map(trust.element_type, op.operand_types)
    op_class.create(
        operands=Block(arg_types=elements).args,
        result_types=[builtin.i1],
        properties=op.properties,
    ).verify_()


# Corrections to an op that xDSL has just read.


def _shape_the_result(op: Operation) -> None:
    Rewriter.replace_value_with_new_type(op.results[0], _truths(op.operand_types[0]))


def _add_to_the_accumulator(op: Operation) -> None:
    """Order the operands of the addition in the body as MLIR does: `sum + a * b`."""
    block = op.regions[0].block
    *_, add, _ = block.ops
    if add.operands[-1] is block.args[-1]:
        add.operands = tuple(reversed(add.operands))


def _flag_inbounds(op: Operation) -> None:
    """MLIR has `inbounds` as two bits of `noWrapFlags`."""
    if op.properties.pop("inbounds", None) is not None:
        op.properties["noWrapFlags"] = builtin.IntegerAttr(3, builtin.i32)


_CORRECTIONS: dict[str, Callable[[Operation], None]] = {
    "arith.cmpf": _shape_the_result,
    "arith.cmpi": _shape_the_result,
    "linalg.matmul": _add_to_the_accumulator,
    "llvm.fcmp": _shape_the_result,
    "llvm.getelementptr": _flag_inbounds,
    "llvm.icmp": _shape_the_result,
}

# Affine loads and stores. In `%m[%i + symbol(%n)]`, `%i` is a dimension of the op's map.
# xDSL takes it for a symbol, and does not know `symbol`.

_AFFINE_ACCESSES = frozenset(
    ["affine.load", "affine.store", "affine.vector_load", "affine.vector_store"]
)


def _parse_access(op_class: type[Operation], parser: Parser) -> Operation:
    stored = None
    if op_class.name.endswith("store"):
        stored = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
    memref = parser.parse_unresolved_operand()
    map, indices = _parse_subscripts(parser)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    memref_type = parser.parse_type()
    if not isinstance(memref_type, builtin.MemRefType):
        parser.raise_error("expected a memref type", memref.span)
    type: Attribute = memref_type.element_type
    if "vector" in op_class.name:
        parser.parse_punctuation(",")
        type = parser.parse_type()
    return op_class.create(
        operands=[
            *([parser.resolve_operand(stored, type)] if stored else []),
            parser.resolve_operand(memref, memref_type),
            *(parser.resolve_operand(i, builtin.IndexType()) for i in indices),
        ],
        result_types=[] if stored else [type],
        properties={"map": map},
        attributes=attributes,
    )


def _parse_subscripts(parser: Parser) -> tuple[Attribute, list[UnresolvedOperand]]:
    """The map that `[...]` stands for, and its operands."""
    start = parser.pos
    parser.parse_punctuation("[")
    variables: dict[str, list[UnresolvedOperand]] = {"d": [], "s": []}
    names: dict[tuple[str, int], str] = {}

    def name(operand: UnresolvedOperand, letter: str) -> str:
        # As in MLIR, the first use of a value decides whether it is a symbol.
        key = operand.operand_name, operand.index
        if key not in names:
            names[key] = f"{letter}{len(variables[letter])}"
            variables[letter].append(operand)
        return names[key]

    words = []
    while not parser.parse_optional_punctuation("]"):
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                words.append(name(parser.parse_unresolved_operand(), "s"))
        elif operand := parser.parse_optional_unresolved_operand():
            words.append(name(operand, "d"))
        elif _AFFINE_WORD.fullmatch(parser._current_token.text):
            words.append(parser._consume_token().text)
        else:
            parser.raise_error("expected an affine expression")
    dims, symbols = (
        ", ".join(f"{letter}{n}" for n in range(len(variables[letter])))
        for letter in "ds"
    )
    text = f"affine_map<({dims})[{symbols}] -> ({' '.join(words)})>"
    try:
        map = Utf8Parser(parser.ctx, text).parse_attribute()
    except ParseError as error:
        parser.raise_error(error.msg, start)
    return map, variables["d"] + variables["s"]


_AFFINE_WORD = re.compile(r"[-+*(),]|[0-9]\w*|mod|floordiv|ceildiv")


def _print_access(op: Operation, printer: Printer) -> None:
    map = op.properties["map"]
    assert isinstance(map, builtin.AffineMapAttr)  # The op has been verified.
    stores = op.name.endswith("store")
    memref, *indices = op.operands[stores:]
    printer.print_string(" ")
    printer.print_list(op.operands[: stores + 1], printer.print_ssa_value)
    with printer.in_square_brackets():
        subscripts = ", ".join(_spell(result) for result in map.data.results)
        for piece in re.split(r"\b([ds]\d+)", subscripts):
            if re.fullmatch(r"d\d+", piece):
                printer.print_ssa_value(indices[int(piece[1:])])
            elif re.fullmatch(r"s\d+", piece):
                printer.print_string("symbol(")
                printer.print_ssa_value(indices[map.data.num_dims + int(piece[1:])])
                printer.print_string(")")
            else:
                printer.print_string(piece)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    printer.print_attribute(memref.type)
    if "vector" in op.name:
        printer.print_string(", ")
        printer.print_attribute((op.operands if stores else op.results)[0].type)


def _spell(expression: AffineExpr, inside: int = 0) -> str:
    """`expression`, in parentheses if it binds less tightly than `inside`."""
    if not isinstance(expression, AffineBinaryOpExpr):
        return str(expression)
    binds = 1 if expression.kind is AffineBinaryOpKind.Add else 2
    left, right = _spell(expression.lhs, binds), _spell(expression.rhs, binds + 1)
    text = f"{left} {expression.kind.get_token()} {right}"
    return f"({text})" if binds < inside else text
