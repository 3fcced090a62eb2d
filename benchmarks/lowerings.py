"""The example lowerings beside the MLIR passes that they stand for.

The input is many copies of each example's own. Both sides take turns, and must leave as
many ops of each kind, apart from constants.
"""

import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import harness

from regraft.runtime import parse_ir

EXAMPLES = harness.HERE.parent / "examples"
PASSES = {
    "lower_affine": "-lower-affine",
    "linalg_to_loops": "-convert-linalg-to-loops",
}
COPIES, TURNS = 2_000, 5


def copies(example: str) -> str:
    """Generic IR, with each copy in a module of its own so that no names clash."""
    one = (EXAMPLES / example / "input.mlir").read_text()
    command = [harness.llvm() / "bin/mlir-opt", "--mlir-print-op-generic"]
    text = f"module {{\n{one}}}\n" * COPIES
    return subprocess.check_output(command, input=text, text=True)


def census(path: Path) -> Counter[str]:
    names = (op.name for op in parse_ir(path.read_text()).walk())
    return Counter(name for name in names if name != "arith.constant")


def row(example: str, folder: Path) -> list[str]:
    module, source = folder / "rules.py", folder / "input.mlir"
    ours, theirs = folder / "ours.mlir", folder / "theirs.mlir"
    rules, flag = EXAMPLES / example / "rules.pdll", PASSES[example]
    harness.run(harness.REGRAFT, "compile", rules, "-o", module)
    source.write_text(copies(example))
    turns = [
        (
            harness.apply(module, source, ours, "--driver", "conversion"),
            harness.mlir_opt(flag, source, theirs),
        )
        for _ in range(TURNS)
    ]
    assert census(ours) == census(theirs)
    median = statistics.median
    return [
        f"`{example}`",
        f"`{flag}`",
        f"{median(a.rewrite for a, _ in turns):.3f} s",
        f"{median(b.rewrite for _, b in turns):.3f} s",
        f"{median(a.rewrite / b.rewrite for a, b in turns):.1f}",
        f"{median(a.process / b.process for a, b in turns):.1f}",
    ]


def main() -> None:
    head = ["Example", "Peer", "regraft", "The peer", "Ratio", "Whole process"]
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(head, (row(example, Path(folder)) for example in PASSES))


if __name__ == "__main__":
    main()
