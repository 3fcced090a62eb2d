"""examples/jax_fusion finds what JAX's models hold, and XLA computes the same numbers."""

import itertools
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from regraft.codegen import load_rules
from regraft.runtime import parse_ir, run_transform

jax = pytest.importorskip("jax")
np = pytest.importorskip("numpy")
jnp, lax, nn = jax.numpy, jax.lax, jax.nn

FOLDER = Path(__file__).parents[2] / "examples/jax_fusion"
TOLERANCE = {"float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}


@pytest.fixture(scope="module")
def rules():
    return load_rules(FOLDER / "rules.pdll", on_warning=pytest.fail)


def execute(code, inputs):
    from jax.extend.backend import get_backend

    backend = get_backend()
    program = backend.compile_and_load(code, backend.devices()[:1])
    results = program.execute([jax.device_put(x) for x in inputs])
    return [np.asarray(result, np.float32) for result in results]


def draw(shapes, dtype="float32"):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(jnp.dtype(dtype)) for shape in shapes]


def fuse(rules, model, inputs, run=True):
    """The ops of the model after the transform, which must keep its numbers."""
    lowered = jax.jit(model, keep_unused=True).lower(*inputs)
    text = lowered.as_text(debug_info=True)
    # JAX keeps its module for later calls, so the test edits a twin of it.
    module = type(lowered.compiler_ir()).parse(text, lowered.compiler_ir().context)
    run_transform(module, rules)
    if run:
        error = TOLERANCE.get(inputs[0].dtype.name, 0)
        results = zip(execute(str(module), inputs), execute(text, inputs), strict=True)
        for after, before in results:
            np.testing.assert_allclose(after, before, rtol=error, atol=error)
    generic = module.operation.get_asm(
        print_generic_op_form=True, enable_debug_info=True
    )
    return parse_ir(generic).walk()


def composites(ops):
    return [op for op in ops if op.name == "stablehlo.composite"]


def counts(ops):
    return Counter(op.get_attr("name").value.split(".")[1] for op in composites(ops))


def settings(op):
    """The composite's attributes, as in `axes=[0,1] epsilon=1.0e-05`."""
    text = str(op.get_attr("composite_attributes"))
    text = re.sub(r" : (tensor<\w+>|f64)|dense|[{}<>]", "", text)
    return re.sub(r",(?=[a-z])", " ", text.replace(" ", ""))


def mean(x, axis=-1):
    return x.mean(axis, keepdims=True)


def var(x, axis=-1, **options):
    return x.var(axis, keepdims=True, **options)


def share(e, axis=-1):
    return e / e.sum(axis, keepdims=True)


def tanh_gelu(x, y, half=0.5, slope=0.7978845608, cubic=0.044715, n=3):
    return half * x * (1 + jnp.tanh(slope * (y + cubic * y**n)))


def fast_norm(x, scale, bias):
    wide = x.astype("float32")
    variance = jnp.maximum(0, (wide * wide).mean(-1) - wide.mean(-1) ** 2)
    factor = lax.rsqrt(variance[..., None] + 0.25) * scale.reshape(1, 1, -1)
    return ((x - wide.mean(-1)[..., None]) * factor + bias).astype(x.dtype)


def norm(x, axis=-1):
    return (x - mean(x, axis)) / jnp.sqrt(var(x, axis) + 0.25)


LAST = "axes=2 epsilon=2.500000e-01"
AFFINE = "axes=2 bias_dims=2 epsilon=2.500000e-01 scale_dims=2"
# All dimensions of x and y have the same size, so no type tells a wrong axis from a right one.
SHAPES = [(4, 4, 4), (4, 4, 4), (4,), (4,)]
FOUND = {
    "softmax": [
        ("axes=2", lambda x, y, s, b: nn.softmax(x)),
        ("axes=0", lambda x, y, s, b: nn.softmax(x, 0)),
        ("axes=[0,2]", lambda x, y, s, b: nn.softmax(x, (0, 2))),
        ("axes=0", lambda x, y, s, b: nn.softmax(s)),
        ("axes=1", lambda x, y, s, b: nn.softmax(x[:1], 1)),
        ("axes=2", lambda x, y, s, b: nn.softmax(x, where=y > 0)),
        ("axes=2", lambda x, y, s, b: nn.softmax(jnp.where(y > 0, x, -1e4))),
        ("axes=1", lambda x, y, s, b: nn.softmax(jnp.broadcast_to(s, (3, 4)))),
        ("axes=2", lambda x, y, s, b: nn.softmax(x.astype("float32"))),
        ("axes=1", lambda x, y, s, b: share(jnp.exp(x), 1)),
        ("axes=2", lambda x, y, s, b: share(jnp.exp(x - x.max()))),
        ("axes=0", lambda x, y, s, b: 1 / jnp.exp(x).sum(0) * jnp.exp(x)),
        ("axes=2", lambda x, y, s, b: jnp.exp(nn.log_softmax(x))),
        ("axes=0", lambda x, y, s, b: jnp.exp(x - nn.logsumexp(x, 0))),
    ],
    "gelu": [
        ("approximate=true", lambda x, y, s, b: nn.gelu(x)),
        ("approximate=true", lambda x, y, s, b: nn.gelu(x * y) * y),
        ("approximate=true", lambda x, y, s, b: tanh_gelu(x + s, x + s)),
        ("approximate=true", lambda x, y, s, b: tanh_gelu(x, x, n=3.0)),
        (
            "approximate=true",
            lambda x, y, s, b: (jnp.tanh(x * 0.79788456 * (x * 0.044715 * x + 1)) + 1)
            * x
            / 2,
        ),
        ("approximate=false", lambda x, y, s, b: nn.gelu(x, False)),
        ("approximate=false", lambda x, y, s, b: nn.gelu(-x, False)),
        (
            "approximate=false",
            lambda x, y, s, b: x * (lax.erf(x / jnp.sqrt(2)) + 1) / 2,
        ),
    ],
    "layer_norm": [
        (LAST, lambda x, y, s, b: nn.standardize(x, epsilon=0.25)),
        (LAST, lambda x, y, s, b: norm(x) * y + x),
        (LAST, lambda x, y, s, b: norm(x) * s[:, None]),
        (LAST, lambda x, y, s, b: (var(x) + 0.25) ** -0.5 * (x - mean(x))),
        ("axes=[1,2] epsilon=2.500000e-01", lambda x, y, s, b: norm(x, (1, 2))),
        ("axes=0 epsilon=0.000000e+00", lambda x, y, s, b: (x - x.mean(0)) / x.std(0)),
        (AFFINE, lambda x, y, s, b: b + s * norm(x)),
        (AFFINE, lambda x, y, s, b: fast_norm(x, 1 + s, b)),
        (AFFINE, lambda x, y, s, b: s * (x - mean(x)) / jnp.sqrt(0.25 + var(x)) + b),
        ("axes=2 bias_dims=2 epsilon=2.500000e-01", lambda x, y, s, b: norm(x) + b),
    ],
}
NEAR_MISSES = [
    lambda x, y, s, b: jnp.exp(x) / jnp.exp(x).sum(-1),
    lambda x, y, s, b: jnp.exp(x) / jnp.exp(y).sum(-1, keepdims=True),
    lambda x, y, s, b: jnp.exp(x) / jnp.exp(x).max(-1, keepdims=True),
    lambda x, y, s, b: jnp.exp(x) / lax.reduce(jnp.exp(x), 1.0, lax.add, [0]),
    lambda x, y, s, b: jnp.exp(x) / jnp.exp(x).sum(-1, keepdims=True, where=y > 0),
    lambda x, y, s, b: jnp.exp(x)
    / lax.reduce(jnp.exp(x), 0.0, lambda p, q: p + p, [0]),
    lambda x, y, s, b: jnp.exp(x).sum(-1, keepdims=True) / jnp.exp(x),
    lambda x, y, s, b: share(jnp.exp(x - x.max(0, keepdims=True))),
    lambda x, y, s, b: share(jnp.exp(x - x.max(-1))),
    lambda x, y, s, b: nn.log_softmax(x),
    lambda x, y, s, b: jnp.exp(x - nn.logsumexp(x, 1)),
    lambda x, y, s, b: jnp.exp(x - nn.logsumexp(y, 0)),
    lambda x, y, s, b: tanh_gelu(x, y),
    lambda x, y, s, b: tanh_gelu(x, x.T),
    lambda x, y, s, b: tanh_gelu(x, x, half=0.51),
    lambda x, y, s, b: tanh_gelu(x, x, slope=0.8),
    lambda x, y, s, b: tanh_gelu(x, x, cubic=0.045),
    lambda x, y, s, b: tanh_gelu(x, x, n=2),
    lambda x, y, s, b: 0.5 * x * (1 + lax.erf(x)),
    lambda x, y, s, b: 0.5 * x * (1 - lax.erf(x * 0.5**0.5)),
    lambda x, y, s, b: 0.5 * x * lax.erfc(x * 0.5**0.5),
    lambda x, y, s, b: x * lax.rsqrt(mean(x * x) + 0.25),
    lambda x, y, s, b: (x - mean(x)) * jnp.sqrt(var(x) + 0.25),
    lambda x, y, s, b: (x - mean(x)) / lax.rsqrt(var(x) + 0.25),
    lambda x, y, s, b: (x - mean(x)) * lax.rsqrt(var(y) + 0.25),
    lambda x, y, s, b: (x - mean(y)) * lax.rsqrt(var(x) + 0.25),
    lambda x, y, s, b: (x - mean(x, 1)) * lax.rsqrt(var(x) + 0.25),
    lambda x, y, s, b: (x - x.mean(-1)) * lax.rsqrt(var(x) + 0.25),
    lambda x, y, s, b: (x - mean(x)) * lax.rsqrt(x.var(-1) + 0.25),
    lambda x, y, s, b: (x - mean(x)) * lax.rsqrt(var(x, ddof=1) + 0.25),
    lambda x, y, s, b: (x - mean(x)) * lax.rsqrt(mean(x * x) + 0.25),
    lambda x, y, s, b: (x - mean(x)) / (jnp.sqrt(var(x)) + 0.25),
    lambda x, y, s, b: (x - x.mean((0, 1))) * (lax.rsqrt(x.var((0, 1)) + 0.25) * s),
]


@pytest.mark.parametrize(
    "dtype", ["float32", "bfloat16", pytest.param("float16", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    ("name", "number"), [(name, n) for name in FOUND for n in range(len(FOUND[name]))]
)
def test_each_form_is_found(rules, name, number, dtype):
    expected, model = FOUND[name][number]
    ops = fuse(rules, model, draw(SHAPES, dtype), run=dtype == "float32")
    assert counts(ops) == {name: 1}
    assert settings(*composites(ops)) == expected
    main = next(op for op in ops if op.name == "func.func")
    assert "stablehlo.reduce" not in [op.name for op in main.walk()]


@pytest.mark.parametrize("model", NEAR_MISSES, ids=range(len(NEAR_MISSES)))
def test_a_near_miss_is_left_alone(rules, model):
    assert not counts(fuse(rules, model, draw(SHAPES), run=False))


def transformer_block(x, w, scale, bias):
    normal = fast_norm(x, scale, bias)
    q, k, v = (
        (normal @ w[i]).reshape(2, 6, 2, 4).transpose(0, 2, 1, 3) for i in range(3)
    )
    scores = jnp.where(np.tri(6, dtype=bool), q @ k.swapaxes(-1, -2) / 2, -1e4)
    x = x + (nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(x.shape)
    return x + nn.gelu((norm(x) * scale + bias) @ w[3].T) @ w[4]


BLOCK = [(2, 6, 8), (5, 8, 8), (8,), (8,)]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_a_transformer_block(rules, dtype):
    ops = fuse(rules, transformer_block, draw(BLOCK, dtype))
    assert counts(ops) == {"softmax": 1, "gelu": 1, "layer_norm": 2}
    assert "func.call" not in [op.name for op in ops]
    assert all(Path(__file__).name in str(op.location) for op in composites(ops))


def test_the_gradient_of_three_blocks_shares_decompositions(rules):
    def loss(x, w, scale, bias):
        for _ in range(3):
            x = transformer_block(x, w / 4, scale, bias)
        return jnp.sin(x).mean()

    ops = fuse(rules, jax.grad(loss, (1, 2, 3)), draw(BLOCK))
    assert counts(ops) == {"softmax": 3, "gelu": 3, "layer_norm": 6}
    assert len({op.get_attr("decomposition") for op in composites(ops)}) == 4


def test_a_convolutional_net(rules):
    def net(x, first, second, dense):
        x = nn.gelu(lax.conv(x.transpose(0, 3, 1, 2), first, (1, 1), "SAME"))
        x = lax.reduce_window(x, -np.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        x = nn.gelu(lax.conv(norm(x, 1), second, (2, 2), "SAME"), approximate=False)
        return nn.softmax(x.mean((2, 3)) @ dense.T)

    ops = fuse(rules, net, draw([(2, 8, 8, 3), (4, 3, 3, 3), (6, 4, 3, 3), (5, 6)]))
    assert counts(ops) == {"softmax": 1, "gelu": 2, "layer_norm": 1}


def test_ops_keep_their_own_attributes(rules):
    from jax.experimental.xla_metadata import set_xla_metadata

    def model(x, y, s, b):
        with set_xla_metadata(tag="kept"):
            return nn.softmax(x), y.T.T

    ops = fuse(rules, model, draw(SHAPES))
    assert "kept" in str(composites(ops)[0].get_attr("mhlo.frontend_attributes"))
    assert sum(op.name == "stablehlo.transpose" for op in ops) == 2


def test_loops_and_branches(rules):
    def model(x, y, s, b):
        x = lax.scan(lambda c, row: (nn.softmax(c + row), nn.gelu(c)), x[0], y)[1]
        x = lax.fori_loop(0, 2, lambda _, c: norm(c) * s + b, x)
        return lax.cond(s[0] > 0, nn.softmax, nn.gelu, x)

    ops = fuse(rules, model, draw(SHAPES))
    assert counts(ops) == {"softmax": 2, "gelu": 2, "layer_norm": 1}


def test_transposes_around_products(rules):
    def model(a, b):
        results = []
        for i, order in enumerate(itertools.permutations(range(4))):
            numbers = (([i % 2], [3]), ([3, 2], [0, 2]))
            product = lax.dot_general(
                a.transpose(order), b.transpose(order[::-1]), numbers
            )
            results.append(product.transpose(order))
        return results

    def others(a, b):
        wide = lax.broadcast_in_dim(a[0].transpose(1, 2, 0), (3,) * 4, (0, 1, 3))
        return (
            jnp.einsum("abcd,dbxy->bcayx", a.transpose(2, 0, 1, 3), b),
            wide.transpose(2, 3, 1, 0),
            a.transpose(1, 2, 0, 3).transpose(0, 3, 1, 2),
            jnp.matmul(a[0, 0].T, b[0, 0].T, precision=("highest", "default")).T,
        )

    inputs = draw([(3,) * 4] * 2)
    # Only the four orders that keep the batch dimensions first fold into the result.
    assert (
        sum(op.name == "stablehlo.transpose" for op in fuse(rules, model, inputs)) == 20
    )
    fuse(rules, others, inputs)


@pytest.mark.parametrize(
    ("types", "left"),
    [
        ("bfloat16 float32 bfloat16", 0),
        ("float16 float32 bfloat16", 1),
        ("float32 bfloat16 float32", 2),
        ("float16 bfloat16 float16", 2),
        ("int8 int32 float32", 1),
        ("uint8 int16 uint8", 0),
        ("int8 uint16 int32", 2),
        ("int32 float32 int32", 2),
    ],
)
def test_only_a_convert_that_loses_nothing_is_skipped(rules, types, left):
    first, middle, last = types.split()
    x = np.array([-100, -1, 0, 3, 2049], np.int32).astype(jnp.dtype(first))
    ops = fuse(rules, lambda x: lax.convert_element_type(x.astype(middle), last), [x])
    assert sum(op.name == "stablehlo.convert" for op in ops) == left


def test_other_ops_with_regions_still_run(rules):
    def model(x, y, s, b):
        p = nn.softmax(x + jax.random.normal(jax.random.key(0), x.shape))
        best = p.argmax(-1)
        return jnp.sort(p), p.cumsum(1), y.at[best[0]].add(1.0), lax.top_k(p, 2)[0]

    assert counts(fuse(rules, model, draw(SHAPES))) == {"softmax": 1}


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("debug_info", [False, True])
def test_the_command_reads_what_jax_prints(workspace, debug_info):
    inputs = draw(BLOCK)
    text = jax.jit(transformer_block).lower(*inputs).as_text(debug_info=debug_info)
    workspace.write({"model.mlir": text})
    status, out, err = workspace.regraft(
        "transform", str(FOLDER / "rules.pdll"), "model.mlir"
    )
    assert status == 0, err
    assert out.count("stablehlo.composite") == 4
    np.testing.assert_allclose(execute(out, inputs), execute(text, inputs), atol=1e-3)
    workspace.write({"fused.mlir": out})
    again = workspace.regraft("transform", str(FOLDER / "rules.pdll"), "fused.mlir")
    assert again.out.count("stablehlo.composite") == 4


def test_the_script_runs():
    done = subprocess.run(
        [sys.executable, FOLDER / "run.py"], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith(
        "softmax 1\ngelu 1\nlayer_norm 2\nXLA computes the same"
    )


SHARDED = """
import sys, jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from regraft.codegen import load_rules
from regraft.runtime import run_transform

rules = load_rules(sys.argv[1])
for shardy, kind in [(True, "Auto"), (True, "Explicit"), (False, "Auto")]:
    jax.config.update("jax_use_shardy_partitioner", shardy)
    mesh = jax.make_mesh((2,), ("rows",), axis_types=(getattr(AxisType, kind),))
    rows = NamedSharding(mesh, P("rows"))
    pin = jax.lax.with_sharding_constraint

    def model(x):
        x = pin(jax.nn.softmax(pin(x, rows)), rows)
        y = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        gelu = jax.shard_map(jax.nn.gelu, in_specs=P("rows"), out_specs=P("rows"))
        return gelu(jax.nn.standardize(x)) + y

    with jax.set_mesh(mesh):
        x = jax.device_put(np.sin(np.arange(32, dtype="f")).reshape(4, 8), rows)
        before = jax.jit(model)(x)
        jax.clear_caches()
        lowered = jax.jit(model).lower(x)
        run_transform(lowered.compiler_ir(), rules)
        after = lowered.compile()(x)
    np.testing.assert_allclose(after, before, atol=1e-4)
    assert after.sharding == before.sharding
    text = str(lowered.compiler_ir())
    main = text.split("func.func")[1]
    pins = main.count("sdy.sharding_constraint" if shardy else "@Sharding")
    print(text.count("stablehlo.composite"), pins >= 2)
"""


def test_shardings_are_kept_on_two_devices():
    done = subprocess.run(
        [sys.executable, "-c", SHARDED, FOLDER / "rules.pdll"],
        capture_output=True,
        text=True,
        check=False,
        env={**os.environ, "JAX_NUM_CPU_DEVICES": "2"},
    )
    assert done.stdout == "4 True\n" * 3, done.stderr
