"""examples/jax_fusion on the gradient of a transformer.

    python benchmarks/jax_fusion.py [--growth]

It is timed from the text that JAX prints, and on the module in memory, beside the time
that JAX takes to trace and lower the same model. `--growth` instead times the rewriting
alone at two depths.
"""

import argparse
import runpy
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
import jax
import numpy as np

from regraft.codegen import load_rules
from regraft.runtime import Operation, RuleSet, parse_ir, run_transform

FOLDER = harness.HERE.parent / "examples/jax_fusion"
LAYERS = 150


def gradient(layers: int) -> Any:
    """The model, as a module of JAX's bindings."""
    block = runpy.run_path(str(FOLDER / "run.py"))["block"]

    def loss(weights: list[list[jax.Array]], x: jax.Array) -> jax.Array:
        for layer in weights:
            x = block(x, layer)
        return x.sum()

    weights = [[np.ones((8, 8), np.float32)] * 4] * layers
    lowered = jax.jit(jax.grad(loss)).lower(weights, np.ones((4, 8), np.float32))
    return lowered.compiler_ir()


def copy_of(module: Any) -> Operation:
    return parse_ir(module.operation.get_asm(print_generic_op_form=True))


def seconds(module: Any, rules: RuleSet) -> float:
    start = time.perf_counter()
    run_transform(module, rules)
    return time.perf_counter() - start


def growth(rules: RuleSet) -> None:
    modules = [gradient(LAYERS // 10), gradient(LAYERS)]
    turns = [[seconds(copy_of(module), rules) for module in modules] for _ in range(2)]
    small, large = map(min, zip(*turns, strict=True))
    for module, cost in zip(modules, (small, large), strict=True):
        print(f"{len(copy_of(module).walk()):,} ops: {cost:.2f} s")
    print(f"ratio: {large / small:.1f}")


def routes(rules: RuleSet, folder: Path) -> None:
    start = time.perf_counter()
    module = gradient(LAYERS)
    tracing = time.perf_counter() - start
    compiled, source = folder / "rules.py", folder / "model.mlir"
    source.write_text(str(module))
    harness.run(harness.REGRAFT, "compile", FOLDER / "rules.pdll", "-o", compiled)
    command = [harness.REGRAFT, "transform", compiled, source, "--bindings", "jaxlib"]
    copy = copy_of(module)
    print(f"{len(copy.walk()):,} ops, which JAX traces and lowers in {tracing:.1f} s\n")
    costs = {
        "Rewriting alone": seconds(copy, rules),
        "From text": harness.run(*command, "-o", folder / "fused.mlir")[0].process,
        "In memory": seconds(module, rules),
    }
    for text in (str(module), (folder / "fused.mlir").read_text()):
        assert text.count('stablehlo.composite "fused.softmax"') == LAYERS
    rows = ([name, f"{s:.1f} s", f"{s / tracing:.1f}"] for name, s in costs.items())
    harness.print_table(["Route", "regraft", "Ratio to JAX's time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    rules = load_rules(FOLDER / "rules.pdll")
    if options.growth:
        growth(rules)
    else:
        with tempfile.TemporaryDirectory() as folder:
            routes(rules, Path(folder))


if __name__ == "__main__":
    main()
