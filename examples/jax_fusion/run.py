"""Fuses a small transformer block in memory, and has XLA run it before and after."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from regraft.codegen import load_rules
from regraft.runtime import run_transform


def block(x, weights):
    query, key, up, down = weights
    normal = jax.nn.standardize(x)
    scores = (normal @ query) @ (normal @ key).T
    x = x + jax.nn.softmax(scores / jnp.sqrt(x.shape[-1])) @ normal
    return x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down


def main():
    random = np.random.default_rng(0)
    x = random.normal(size=(4, 8)).astype(np.float32)
    weights = list(random.normal(size=(4, 8, 8)).astype(np.float32))
    before = jax.jit(block)(x, weights)

    # Without this, `compile` would give the program that JAX has just cached.
    jax.clear_caches()
    lowered = jax.jit(block).lower(x, weights)
    module = lowered.compiler_ir()
    run_transform(module, load_rules(Path(__file__).with_name("rules.pdll")))
    after = lowered.compile()(x, weights)

    for name in ("softmax", "gelu", "layer_norm"):
        print(name, str(module).count(f'stablehlo.composite "fused.{name}"'))
    np.testing.assert_allclose(after, before, rtol=1e-4, atol=1e-4)
    print("XLA computes the same numbers")


if __name__ == "__main__":
    main()
