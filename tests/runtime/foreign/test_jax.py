"""Real JAX models go through a rule on every route, and XLA computes the same numbers."""

import io

import pytest

from regraft.codegen import load_rules
from regraft.runtime import apply_greedy

# Both rules are exact in floating point, and one or the other fires in every model.
RULES = """
Pattern SubtractByAdding {
  let root = op<stablehlo.subtract>(a: Value, b: Value) -> (t: Type);
  replace root with op<stablehlo.add>(a, op<stablehlo.negate>(b) -> (t));
}
Pattern SwapFactors {
  let root = op<stablehlo.multiply>(a: Value, b: Value);
  where not has_attr(root, "demo.swapped");
  replace root with op<stablehlo.multiply>(b, a) {demo.swapped};
}
"""


def models(jax):
    import numpy as np

    jnp, lax = jax.numpy, jax.lax
    # Large enough for MLIR to print it in hexadecimal.
    mask = np.tril(np.ones((16, 16), bool))

    def causal_mask(x):
        return jax.nn.softmax(jnp.where(mask, x @ x.T, -jnp.inf)) @ x

    def scan(x):
        def step(state, row):
            return jnp.tanh(state * 0.5 - row), state

        return lax.scan(step, jnp.zeros(8), x)[1]

    def convolution(x):
        kernel = np.linspace(-1, 1, 27, dtype=np.float32).reshape(3, 1, 3, 3)
        return jax.nn.gelu(lax.conv(x[None, None], kernel, (2, 1), "SAME"))

    def random_numbers(x):
        return x * jax.random.normal(jax.random.key(7), x.shape)

    def gradient(x):
        return jax.grad(lambda y: (causal_mask(y) ** 2).sum())(x)

    return {
        model.__name__: model
        for model in (causal_mask, scan, convolution, random_numbers, gradient)
    }


def execute(jax, code, x):
    """What XLA computes from the text or bytecode in `code`."""
    import numpy as np
    from jax.extend.backend import get_backend

    backend = get_backend()
    program = backend.compile_and_load(code, backend.devices()[:1])
    return np.asarray(program.execute([jax.device_put(x)])[0])


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("route", ["text", "located text", "bytecode", "memory"])
@pytest.mark.parametrize(
    "name", ["causal_mask", "scan", "convolution", "random_numbers", "gradient"]
)
def test_xla_computes_the_same(name, route, jax, workspace):
    import numpy as np

    model = jax.jit(models(jax)[name])
    x = np.random.default_rng(0).normal(size=(16, 8)).astype(np.float32)
    lowered = model.lower(x)
    workspace.write({"rules.pdll": RULES})
    module = lowered.compiler_ir()
    if route == "memory":
        # JAX keeps this module for later calls, so the test edits a twin of it.
        module = type(module).parse(lowered.as_text(debug_info=True), module.context)
        assert apply_greedy(module, load_rules("rules.pdll")).changed
        code = module.operation.get_asm().encode()
    else:
        data = io.BytesIO()
        if route == "bytecode":
            module.operation.write_bytecode(data)
        else:
            data.write(lowered.as_text(debug_info=route != "text").encode())
        (workspace.folder / "in").write_bytes(data.getvalue())
        flags = ["--emit-bytecode"] * (route == "bytecode")
        status, _, err = workspace.regraft(
            "apply", "rules.pdll", "in", "-o", "out", *flags
        )
        assert status == 0, err
        assert "--bindings jaxlib pins it" in err
        code = (workspace.folder / "out").read_bytes()
        assert code.startswith(b"ML\xefR") == (route == "bytecode")
    assert b"demo.swapped" in code or b"negate" in code
    np.testing.assert_allclose(execute(jax, code, x), model(x), rtol=1e-5, atol=1e-6)


def test_jax_compiles_the_module_that_was_edited(jax, workspace):
    workspace.write(
        {"r.pdll": "Pattern => replace op<stablehlo.sine>(x: Value) with x;"}
    )
    function = jax.jit(lambda x: jax.numpy.sin(x) + 1)
    assert function(2.0) < 2
    jax.clear_caches()
    lowered = function.lower(2.0)
    apply_greedy(lowered.compiler_ir(), load_rules("r.pdll"))
    assert lowered.compile()(2.0) == 3.0


def test_an_exported_model_is_read_as_stablehlo(jax, workspace):
    exported = jax.export.export(jax.jit(lambda x: x - 1))(2.0)
    (workspace.folder / "in").write_bytes(exported.mlir_module_serialized)
    workspace.write({"rules.pdll": RULES})
    status, out, err = workspace.regraft(
        "apply", "rules.pdll", "in", "--bindings=jaxlib"
    )
    assert (status, err) == (0, "")
    assert "stablehlo.negate" in out
    err = workspace.regraft("apply", "rules.pdll", "in", "--mlir-opt=iree-opt").err
    assert "jaxlib has them" in err


@pytest.mark.usefixtures("llvm")
def test_bytecode_is_not_left_to_an_mlir_that_lacks_its_dialect(jax, workspace):
    """Such an MLIR would read the wrong permutation, and exit with 0."""
    module = jax.jit(lambda x: x.T).lower(jax.numpy.ones((2, 3))).compiler_ir()
    with open("in", "wb") as file:
        module.operation.write_bytecode(file)
    workspace.write({"r.pdll": ""})
    status, _, err = workspace.regraft(
        "apply", "r.pdll", "in", "--mlir-opt=mlir-opt-22"
    )
    assert status == 1
    assert err.startswith(
        "in: error: the dialect 'stablehlo' is unknown to mlir-opt-22"
    )


@pytest.mark.usefixtures("installed")
def test_bytecode_is_written_by_an_mlir_that_has_the_dialect(jax, workspace):
    import numpy as np

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    module = jax.jit(lambda x: x.T).lower(x).compiler_ir()
    generic = module.operation.get_asm(print_generic_op_form=True)
    workspace.write({"r.pdll": "", "in": generic})
    status, _, err = workspace.regraft(
        "apply", "r.pdll", "in", "--emit-bytecode", "-oout"
    )
    assert (status, "jaxlib" in err) == (0, True)
    assert (execute(jax, (workspace.folder / "out").read_bytes(), x) == x.T).all()
