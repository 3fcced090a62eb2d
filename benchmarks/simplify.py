"""How many ops std/arith_simplify.pdll leaves, beside `mlir-opt -canonicalize`.

    python benchmarks/simplify.py [--mlir-opt PROGRAM]

The programs are seeded, so the counts are the same on every machine.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path

from regraft.codegen import parse_rules
from regraft.runtime import Operation, apply_greedy, parse_ir

FUNCTIONS, EXPRESSIONS = 200, 40


def workloads() -> dict[str, str]:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from tests.support.arith_programs import program
    from tests.support.arith_shapes import FOLDABLE, SINGLE_OPS

    texts = {}
    for name, shapes in (("Single ops", SINGLE_OPS), ("Idioms", FOLDABLE)):
        chance = random.Random(1)
        bodies = [chance.choices(shapes, k=EXPRESSIONS) for _ in range(FUNCTIONS)]
        texts[name] = program(chance, bodies)
    return texts


def count(module: Operation) -> str:
    names = [op.name for op in module.walk() if op.name.startswith(("arith.", "ub."))]
    constants = names.count("arith.constant") + names.count("ub.poison")
    return f"{len(names) - constants:,} + {constants:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlir-opt", default="mlir-opt-22")
    command = [parser.parse_args().mlir_opt, "-canonicalize", "-mlir-print-op-generic"]
    rules = parse_rules('#include "std/arith_simplify.pdll"')
    print("| Ops + constants | Input | `arith_simplify.pdll` | `-canonicalize` |")
    print("|---|---|---|---|")
    for name, text in workloads().items():
        theirs = parse_ir(subprocess.check_output(command, input=text, text=True))
        ours = parse_ir(text)
        before = count(ours)
        apply_greedy(ours, rules)
        print(f"| {name} | {before} | {count(ours)} | {count(theirs)} |")


if __name__ == "__main__":
    main()
