"""`dense<>` in hexadecimal, against MLIR 22 and the later MLIR in IREE."""

import math
import random

import pytest

from regraft.runtime import FloatType, RegraftError, parse_attribute, parse_ir, print_ir
from regraft.runtime.ir.spelling.floats import FORMATS

SHAPES = [(1,), (2,), (8,), (9,), (3, 5), (2, 3, 17), (9000,), (2, 190, 181)]
WIDTHS = {"i2": 2, "ui4": 4, "si4": 4, "i17": 17, "index": 64, "i65": 65}
WIDTHS |= {name: format.width for name, format in FORMATS.items() if name != "f80"}


def constant(data, shape, element):
    sizes = "".join(f"{size}x" for size in shape)
    return f'dense<"0x{data.hex()}"> : tensor<{sizes}{element}>'


def module(constants):
    return "".join(f'"t.c"() {{value = {text}}} : () -> ()\n' for text in constants)


def flags(shape):
    return random.Random(0).choices([0, 1], k=math.prod(shape))


def packed(bits):
    rows = [bits[at : at + 8] for at in range(0, len(bits), 8)]
    return bytes(sum(bit << n for n, bit in enumerate(row)) for row in rows)


def masks(layout):
    return module(
        constant(layout(flags(shape)), shape, element)
        for shape in SHAPES
        for element in ("i1", "si1", "ui1")
    )


def seen_by_iree(iree, text):
    with iree.Context() as context:
        context.allow_unregistered_dialects = True
        return str(iree.Module.parse(text))


@pytest.mark.parametrize("layout", [packed, bytes])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_booleans_are_read_in_both_layouts(shape, layout):
    attribute = parse_attribute(constant(layout(flags(shape)), shape, "i1"))
    assert [element.value for element in attribute.elements()] == flags(shape)


@pytest.mark.parametrize("layout", [packed, bytes])
def test_mlir_22_reads_the_booleans_that_are_printed(llvm, layout):
    assert llvm.opt(print_ir(parse_ir(masks(layout)))) == llvm.opt(masks(packed))


@pytest.mark.parametrize("layout", [packed, bytes])
def test_later_mlir_reads_the_booleans_that_are_printed(iree, layout):
    ours = print_ir(parse_ir(masks(layout)))
    assert seen_by_iree(iree, ours) == seen_by_iree(iree, masks(bytes))


@pytest.mark.parametrize(
    ("data", "count", "body"),
    [
        (b"\x01", 2, "[true, false]"),
        (b"\x01", 9, "true"),
        (b"\xff", 9, "true"),
        (b"\x00", 9, "false"),
        (b"\x02", 1, "true"),
        (b"\x02\x00", 2, "[true, false]"),
        (b"", 0, ""),
        (b"\x01" * 9000, 9000, "true"),
        (b"\x00" * 9000, 72000, "false"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_splats_and_sizes_that_fit_both_layouts(data, count, body):
    expected = parse_attribute(f"dense<{body}> : tensor<{count}xi1>")
    assert parse_attribute(constant(data, [count], "i1")) is expected


@pytest.mark.parametrize(("size", "count"), [(0, 1), (2, 8), (3, 9), (9000, 9001)])
def test_booleans_of_neither_size_are_refused(size, count):
    with pytest.raises(RegraftError, match="does not have the size of the type"):
        parse_attribute(constant(bytes(size), [count], "i1"))


@pytest.mark.parametrize("digits", ["0x1", "0x0g", "0x01 2", "0102", "0xéé"])
def test_bad_digits_are_refused(digits):
    with pytest.raises(RegraftError, match="pairs of hexadecimal digits"):
        parse_attribute(f'dense<"{digits}"> : tensor<2xi8>')


def numbers(widths):
    """Constants of random bits for each type: splats and not, complex and not."""
    rng = random.Random(0)
    for name, width in widths.items():
        forms = [(name, 1), (name, 120)]
        if name != "index":
            forms += [(f"complex<{name}>", 2), (f"complex<{name}>", 240)]
        for element, count in forms:
            bits = [rng.getrandbits(width) for _ in range(count)]
            data = b"".join(n.to_bytes((width + 7) // 8, "little") for n in bits)
            yield constant(data, [120], element)


def test_every_width_keeps_its_bits_in_mlir_22(llvm):
    text = module(numbers({k: v for k, v in WIDTHS.items() if k != "f8E5M3FNU"}))
    assert llvm.opt(print_ir(parse_ir(text))) == llvm.opt(text)


def test_every_width_keeps_its_bits_in_later_mlir(iree):
    text = module(numbers(WIDTHS))
    assert seen_by_iree(iree, print_ir(parse_ir(text))) == seen_by_iree(iree, text)


@pytest.mark.parametrize("name", ["f16", "f32", "f64"])
def test_floats_at_the_ends_of_their_range_are_spelled_exactly(name):
    format = FloatType(name).format
    infinity = format.encode(math.inf)
    for bits in (0, 1, 1 << format.fraction_bits, *range(infinity - 9, infinity + 2)):
        assert parse_attribute(f"{format.spell(bits)} : {name}").bits == bits
