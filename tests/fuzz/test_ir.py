"""Any text is IR that prints and reads back, or gets a located error."""

from contextlib import suppress

from hypothesis import given

from regraft.runtime import RegraftError, parse_ir, print_ir, verify
from regraft.runtime.text import parse_ir as parse_generic
from tests.support.mutating import assert_located, examples, mutants

TERMS = r"""
#map = affine_map<(i, j)[n] -> (i floordiv 2 + n * 3, -j mod 4)>
#here = loc("a.c":1:2 to 3:4)
!row = tensor<?x4xf32, #t.encoding<1>>
"t.a"() <{a = 1 : i8, b = -1.5e3 : f16, c = 0x7FC00000 : f32, d = "\0A\"", e}> : () -> ()
%0:2 = "t.b"() {f = [#map, @a::@"b c", !row], g = array<i1: true>} : () -> (!row, i1)
"t.c"(%0#1) {h = dense<[[1, 2]]> : vector<1x[2]xsi4>} : (i1) -> () loc(callsite(#here at "f"))
"t.d"() {i = dense<"0x0102"> : tensor<2xi8>, j = dense<(1.0, 2.0)> : tensor<complex<f64>>} : () -> ()
"t.e"() {k = sparse<[[0]], [5]> : tensor<3xi32>, l = distinct[0]<unit>} : () -> ()
"t.f"() {m = affine_set<(d) : (d - 1 >= 0, d == 2)>, n = dense_resource<blob> : tensor<1xi8>} : () -> ()
%1 = "t.g"() : () -> memref<2x?xindex, strided<[?, 1], offset: 3>, 1> loc(fused<"x">[unknown])
%2 = "t.h"() : () -> tuple<(i1) -> none, memref<*xbf16>, !t.box<"a>", [1]>>
{-# dialect_resources: {builtin: {blob: "0x0100000007"}} #-}
"""


def seeds():
    yield from [TERMS] * 40
    for text in examples("mlir"):
        with suppress(RegraftError):
            yield print_ir(parse_ir(text))[:4000]


@given(mutants(list(seeds())))
def test_the_reader(text):
    try:
        module = parse_generic(text, "fuzz.mlir")
    except RegraftError as error:
        assert_located(error.diagnostics)
        return
    printed = print_ir(module, locations=True)
    assert print_ir(parse_generic(printed), locations=True) == printed
    assert print_ir(module.clone(), locations=True) == printed
    with suppress(RegraftError):
        verify(module)
