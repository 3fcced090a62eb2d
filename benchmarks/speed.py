"""regraft beside mlir-opt and xDSL, each on the same rules and the same IR.

    python benchmarks/speed.py [--plot FILE.svg]

Both sides take turns, and a ratio is the median over the turns. Every result is run, and
must compute what the input does.
"""

import argparse
import io
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import black
import harness
import textx
import workloads
import xdsl_peers
from harness import HERE, Cost
from xdsl.printer import Printer

from regraft.codegen import load_rules
from regraft.runtime import parse_ir

OPS, XDSL_OPS, TURNS = 100_000, 10_000, 7
PEEPHOLES = (HERE / "peepholes.pdll").read_text()


class Row(NamedTuple):
    workload: str
    peer: str
    ours: float
    theirs: float
    ratio: float
    process: float | None = None


def compare(
    workload: str, peer: str, ours: Callable[[], Cost], theirs: Callable[[], Cost]
) -> Row:
    turns = [(ours(), theirs()) for _ in range(TURNS)]
    median = statistics.median
    return Row(
        workload,
        peer,
        median(a.rewrite for a, _ in turns),
        median(b.rewrite for _, b in turns),
        median(a.rewrite / b.rewrite for a, b in turns),
        (
            median(a.process / b.process for a, b in turns)
            if turns[0][1].process
            else None
        ),
    )


def check(source: str, *results: str, same_size: bool = True) -> None:
    before, *after = map(parse_ir, (source, *results))
    expected = workloads.outcomes(before)
    assert all(workloads.outcomes(module) == expected for module in after)
    names = [
        sorted(op.name for op in module.walk() if op.name.startswith(("llvm", "arith")))
        for module in (before, *after)
    ]
    assert all(left != names[0] for left in names[1:]), "nothing was rewritten"
    assert not same_size or all(left == names[1] for left in names[1:])


def as_pdl(rules: str) -> str:
    text = rules.replace('"llvm.pdll"', '"mlir/Dialect/LLVMIR/LLVMOps.td"')
    prefix = harness.llvm()
    command = [prefix / "bin/mlir-pdll", "-x", "mlir", "-I", prefix / "include"]
    located = subprocess.check_output(command, input=text, text=True)
    return subprocess.check_output([prefix / "bin/mlir-opt"], input=located, text=True)


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.module, self.input = folder / "rules.py", folder / "input.mlir"
        self.ours, self.theirs = folder / "ours.mlir", folder / "theirs.mlir"

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def prepare(self, rules: str, kind: str, ops: int = OPS) -> str:
        harness.compile_rules(rules, self.module)
        self.input.write_text(source := workloads.program(kind, ops))
        return source

    def apply(self, *options: str) -> Cost:
        return harness.apply(self.module, self.input, self.ours, *options)

    def against_bytecode(self, workload: str, rules: str, kind: str) -> Row:
        """Compiling the bytecode is part of MLIR's pass, so that time is taken off."""
        source = self.prepare(rules, kind)
        patterns = as_pdl(rules).replace("module {", "module @patterns {", 1)
        full = self.write("full.mlir", f"{patterns}module @ir {{\n{source}}}")
        idle = self.write("idle.mlir", f"{patterns}module @ir {{}}")
        run = partial(harness.mlir_opt, "-test-pdl-bytecode-pass", output=self.theirs)

        def theirs() -> Cost:
            compiling, cost = run(idle).rewrite, run(full)
            return cost._replace(rewrite=cost.rewrite - compiling)

        row = compare(workload, "PDL bytecode", self.apply, theirs)
        check(source, self.ours.read_text(), self.theirs.read_text())
        return row

    def against_pass(
        self, workload: str, rules: str, kind: str, flag: str, *options: str
    ) -> Row:
        source = self.prepare(rules, kind)
        theirs = partial(harness.mlir_opt, flag, self.input, self.theirs)
        row = compare(workload, f"`{flag}`", partial(self.apply, *options), theirs)
        results = self.ours.read_text(), self.theirs.read_text()
        check(source, *results, same_size=kind != "loops")
        return row

    def against_xdsl(self) -> Iterator[Row]:
        source = self.prepare(PEEPHOLES, "peepholes", XDSL_OPS)
        parsed, results = xdsl_peers.parse(source), {}
        generic = self.write("pdl.mlir", as_pdl(PEEPHOLES))

        def timed(transform: xdsl_peers.Transform) -> Cost:
            results[transform] = module = parsed.clone()
            return Cost(0, xdsl_peers.seconds(transform, module), 0)

        by_hand = partial(timed, xdsl_peers.by_hand)
        by_pdl = partial(timed, xdsl_peers.by_pdl(generic))
        in_memory = partial(timed, xdsl_peers.by_regraft(load_rules(self.module)))
        yield compare("Peepholes", "xDSL, by hand", self.apply, by_hand)
        yield compare("Peepholes", "xDSL's `apply-pdl`", self.apply, by_pdl)
        yield compare("Peepholes as an xDSL pass", "xDSL, by hand", in_memory, by_hand)
        for module in results.values():
            Printer(text := io.StringIO(), print_generic_format=True).print_op(module)
            check(source, self.ours.read_text(), text.getvalue())

    def compiling(self) -> Row:
        """Times `compile` against textX and black alone, not counting their start-up."""
        rules = workloads.idle_rules(1000)
        grammar = textx.metamodel_from_file(
            HERE.parent / "dsl/syntax/grammar.tx", autokwd=True
        )

        def ours() -> Cost:
            return Cost(0, harness.compile_rules(rules, self.module).process, 0)

        def theirs() -> Cost:
            started = time.perf_counter()
            grammar.model_from_str(rules)
            black.format_str(self.module.read_text(), mode=black.Mode())
            return Cost(0, time.perf_counter() - started, 0)

        return compare("`compile`, 1,000 rules", "textX and black", ours, theirs)

    def starting(self) -> Row:
        self.prepare(PEEPHOLES, "peepholes", 0)

        def whole(*command: harness.Word) -> Cost:
            return Cost(0, harness.run(*command)[0].process, 0)

        self.input.write_text('%0 = "toy.read"() : () -> i64\n')
        ours = partial(whole, harness.REGRAFT, "apply", self.module, self.input)
        theirs = partial(whole, sys.executable, "-c", "pass")
        return compare("`apply` on one op", "`python -c pass`", ours, theirs)

    def rewriting(self) -> Iterator[Row]:
        many = PEEPHOLES + workloads.idle_rules(997)
        yield self.against_bytecode("Peepholes", PEEPHOLES, "peepholes")
        yield self.against_bytecode("Dense peepholes", PEEPHOLES, "dense")
        yield self.against_bytecode("1,000 rules", many, "peepholes")
        library = '#include "std/arith_simplify.pdll"'
        yield self.against_pass("Simplifying loops", library, "loops", "-canonicalize")
        lowering = (HERE / "lowering.pdll").read_text()
        same_types = re.sub(r"(?m)^convert .*", "", lowering)
        for kind, rules in (("i64", same_types), ("index", lowering)):
            for driver in ("one-shot", "conversion"):
                yield self.against_pass(
                    *(f"Lowering `{kind}`, {driver}", rules, kind),
                    *("-convert-arith-to-llvm", "--driver", driver),
                )
        yield from self.against_xdsl()


def plot(rows: list[Row], path: str) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    figure, axes = plt.subplots(figsize=(8.5, 4.2), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.25)
    labels = [f"{row.workload} / {row.peer}".replace("`", "") for row in rows]
    colours = ["tab:blue" if row.ratio < 1 else "tab:orange" for row in rows]
    bars = axes.barh(labels, [row.ratio - 1 for row in rows], left=1, color=colours)
    axes.bar_label(bars, [f"{row.ratio:.2g}" for row in rows], padding=3)
    axes.set(xscale="log", xlim=(0.003, 10), xlabel="regraft's time / the peer's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def cells(row: Row) -> list[str]:
    process = "" if row.process is None else f"{row.process:.2f}"
    ratio = f"{row.ratio:.2f}" if row.ratio > 0.2 else f"1/{1 / row.ratio:.0f}"
    times = [f"{seconds:.3f} s" for seconds in (row.ours, row.theirs)]
    return [row.workload, row.peer, *times, ratio, process]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE.svg")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        rows = list(bench.rewriting())
        head = ["Workload", "Peer", "regraft", "The peer", "Ratio", "Whole process"]
        harness.print_table(head, map(cells, rows))
        others = (measure() for measure in (bench.compiling, bench.starting))
        harness.print_table(head[:-1], (cells(row)[:-1] for row in others))
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
