"""What JAX and IREE print must mean the same to them after reading and printing."""

import pytest

from regraft.runtime import RegraftError, parse_attribute, parse_ir, print_ir

MATMUL = """
func.func @f(%a: tensor<?x8xf32>, %b: tensor<8x8xf32>, %c: tensor<?x8xf32>)
    -> tensor<?x8xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x8xf32>, tensor<8x8xf32>)
                     outs(%c : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}
"""


def assert_unharmed(module, parse):
    def generic(module, locations):
        return module.operation.get_asm(
            print_generic_op_form=True, enable_debug_info=locations
        )

    text = generic(module, True)
    for locations in (True, False):
        ours = print_ir(parse_ir(text), locations=locations)
        assert generic(parse(ours), locations) == generic(parse(text), locations)


def test_a_jax_model(jax):
    import numpy as np

    jnp = jax.numpy
    weights = np.random.default_rng(0).normal(size=(96, 96)).astype("float32")
    corner = weights[:11, :11]

    def model(x, key):
        scores = jnp.where(np.tri(96, dtype=bool), x @ weights, -jnp.inf)
        _, rows = jax.lax.scan(lambda c, row: (c + row, c), x[0], scores)
        noise = jnp.where(corner > 0, jax.random.normal(key, (11, 11)), corner)
        kinds = (jnp.int4, jnp.bfloat16, jnp.float8_e4m3fn, jnp.complex64)
        return rows, noise, [jnp.asarray(corner.astype(kind)) for kind in kinds]

    module = jax.jit(model).lower(weights, jax.random.key(0)).compiler_ir()
    assert_unharmed(module, lambda text: type(module).parse(text, module.context))


@pytest.mark.slow
@pytest.mark.parametrize("phase", ["stream", "executable-targets", "vm"])
def test_iree_part_way_through_compiling(iree, phase):
    from iree.compiler.tools import compile_str

    flags = ["--mlir-print-debuginfo", "--iree-llvmcpu-target-cpu=generic"]
    text = compile_str(
        MATMUL,
        target_backends=["llvm-cpu"],
        extra_args=[f"--compile-to={phase}", *flags],
    )
    with iree.Context():
        assert_unharmed(iree.Module.parse(text), iree.Module.parse)


@pytest.mark.parametrize(
    "text",
    [
        "(token) -> tuple<token>",
        "dense<tensor<2x1xi8> : [[1 : i8], [2 : i8]]>",
        "dense<vector<2xf32> : 1.5 : f32>",
        "dense<tensor<2xi1> : [true, false]>",
        "dense<tensor<0xi8> : []>",
        "dense<tensor<1xcomplex<f32>> : [[1.0 : f32, 2.0 : f32]]>",
    ],
)
def test_syntax_that_mlir_22_lacks(iree, text):
    with iree.Context():
        # In an array, since the bindings have no class for complex elements.
        ours = f"[{parse_attribute(text)}]"
        assert iree.Attribute.parse(ours) == iree.Attribute.parse(f"[{text}]")


def test_the_unsigned_float_with_a_zero(iree):
    decimals = ["0.0", "1.0e-9", "4.0e-6", "1.0625", "1.1875", "118000.0", "1.0e9"]
    with iree.Context():
        for literal in [*map(hex, range(255)), *decimals]:
            text = f"{literal} : f8E5M3FNU"
            ours, theirs = parse_attribute(text), iree.Attribute.parse(text)
            assert repr(ours.value) == repr(theirs.value)
            assert iree.Attribute.parse(str(ours)) == theirs


def test_a_dialects_elements_stay_text():
    text = "dense<tensor<2x!t.e> : [#t.e<1>, #t.e<2>]>"
    assert str(parse_attribute(text)) == text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("tensor<2xi8> : [1 : i8]", "the elements do not fit the type"),
        ("tensor<2xi8> : [1, 2]", "'1 : i64' is not a value of 'i8'"),
        ("tensor<?xi8> : 1 : i8", "expected a type with a static shape"),
    ],
)
def test_elements_that_do_not_fit_the_type_before_them(body, message):
    with pytest.raises(RegraftError, match=message):
        parse_attribute(f"dense<{body}>")
