"""How time and memory grow when the input is ten times as large.

    python benchmarks/scale.py [--ops N] [SHAPE...]

Time is that of the whole process, and memory is its peak. The small and the large input
take turns. Growth is the ratio of the medians, since minimums would favour the shorter
run.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import harness
import workloads
from harness import Cost

from regraft.runtime import parse_ir

TURNS = 3
BINARY = "(index, index) -> index"
SIMPLIFYING = '#include "std/arith_simplify.pdll"\n#include "std/cf.pdll"'
LOWERING = """
#include "lowering.pdll"
#include "std/cf.pdll"
retype op<func.func | func.return | cf.br | toy.use>;
Pattern Constant {
  let root = op<arith.constant> {value = c: Attr} -> (t: Type);
  replace root with op<llvm.mlir.constant> {value = int_attr(signed(c), t)};
}
"""
DRIVERS = {"greedy": SIMPLIFYING, "conversion": LOWERING, "one-shot": LOWERING}


def function(body: str, name: str = "f") -> str:
    signature = "function_type = (index, index) -> ()"
    return (
        f'"func.func"() <{{sym_name = "{name}", {signature}}}> ({{\n'
        f'^entry(%x: index, %y: index):\n{body}"func.return"() : () -> ()\n}}) : () -> ()\n'
    )


def op(result: str, name: str, a: str, b: str) -> str:
    return f'%{result} = "arith.{name}"(%{a}, %{b}) : {BINARY}\n'


def use(value: str) -> str:
    return f'"toy.use"(%{value}) : (index) -> ()\n'


def cancelling(n: int, start: str) -> str:
    """Three ops that give `%cN`, of which the first two cancel."""
    first = op(f"a{n}", "addi", start, "y") + op(f"b{n}", "subi", f"a{n}", "y")
    return first + op(f"c{n}", "muli", f"b{n}", "y")


def many_functions(ops: int) -> str:
    body = "".join(cancelling(n, "x") + use(f"c{n}") for n in range(2))
    return "".join(function(body, f"f{n}") for n in range(ops // 10))


def one_block(ops: int) -> str:
    def group(n: int) -> str:
        source = f'%s{n} = "toy.read"() : () -> index\n'
        return source + cancelling(n, f"s{n}") + use(f"c{n}")

    return function("".join(map(group, range(ops // 5))))


def many_uses(ops: int) -> str:
    shared = op("a", "addi", "x", "y") + op("b", "subi", "a", "y")
    return function(shared + use("b") * ops)


def long_chain(ops: int) -> str:
    links = (cancelling(n, f"c{n - 1}" if n else "x") for n in range(ops // 3))
    return function("".join(links) + use(f"c{ops // 3 - 1}"))


def many_blocks(ops: int) -> str:
    def block(n: int) -> str:
        jump = f'"cf.br"(%c{n})[^b{n}] : (index) -> ()\n^b{n}(%p{n}: index):\n'
        return cancelling(n, f"p{n - 1}" if n else "x") + jump

    return function("".join(map(block, range(ops // 4))))


def many_constants(ops: int) -> str:
    constant = '%k{0} = "arith.constant"() <{{value = {0} : index}}> : () -> index\n'
    return function("".join(constant.format(n) + use(f"k{n}") for n in range(ops // 2)))


SHAPES = [many_functions, one_block, many_uses, long_chain, many_blocks, many_constants]


def in_turns(*measures: Callable[[], Cost]) -> list[Cost]:
    turns = [[measure() for measure in measures] for _ in range(TURNS)]
    return [
        Cost(*map(statistics.median_low, zip(*costs, strict=True)))
        for costs in zip(*turns, strict=True)
    ]


def growth(small: Cost, large: Cost) -> str:
    return f"{large.process / small.process:.1f}, {large.memory / small.memory:.1f}"


def by_shape(folder: Path, ops: int, names: list[str]) -> Iterator[list[str]]:
    small, large, output = (folder / f"{name}.mlir" for name in ("s", "l", "o"))
    for driver, rules in DRIVERS.items():
        harness.compile_rules(rules, folder / f"{driver}.py")
    for shape in (s for s in SHAPES if s.__name__ in names or not names):
        small.write_text(shape(ops // 10))
        large.write_text(shape(ops))
        cells = []
        for driver in DRIVERS:
            apply = partial(harness.apply, folder / f"{driver}.py")
            many, few = in_turns(
                partial(apply, large, folder / "unread.mlir", "--driver", driver),
                partial(apply, small, output, "--driver", driver),
            )
            left = {op.name for op in parse_ir(output.read_text()).walk()}
            assert "arith.subi" not in left
            cells.append(f"{growth(few, many)} ({many.memory // ops:,} B)")
        yield [shape.__name__.replace("_", " ").capitalize(), *cells]


def others(folder: Path, ops: int) -> Iterator[list[str]]:
    module, source, output = (folder / name for name in ("r.py", "i.mlir", "o.mlir"))
    peepholes = (harness.HERE / "peepholes.pdll").read_text()
    apply = partial(harness.apply, module, source, output)

    source.write_text(workloads.program("peepholes", ops // 10))
    compiling, applying = [], []
    for count in (100, 1000):
        rules = peepholes + workloads.idle_rules(count - 3)
        compiled = folder / f"r{count}.py"
        compiling.append(partial(harness.compile_rules, rules, compiled))
        applying.append(partial(harness.apply, compiled, source, output))
    yield ["`compile`, from 100 to 1,000 rules", growth(*in_turns(*compiling))]
    yield ["`apply`, from 100 to 1,000 rules", growth(*in_turns(*applying))]

    harness.compile_rules(peepholes, module)
    source.write_text(workloads.program("peepholes", ops))
    yield [f"Peepholes on {ops:,} ops", f"{apply().memory // ops} B an op"]

    literal = f'dense<"0x{"0F" * 50_000_000}"> : tensor<50000000xi8>'
    source.write_text(f'"toy.weights"() {{value = {literal}}} : () -> ()\n')
    cost = apply()
    assert literal in output.read_text()
    yield ["A `dense<>` of 100 MB", f"{cost.process:.1f} s, {cost.memory // 10**6} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=1_000_000)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = by_shape(Path(folder), options.ops, options.shapes)
        harness.print_table(["Time, memory (an op)", *DRIVERS], rows)
        if not options.shapes:
            harness.print_table(["Run", "Cost"], others(Path(folder), options.ops))


if __name__ == "__main__":
    main()
