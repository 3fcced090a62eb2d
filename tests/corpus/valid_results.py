"""Check that the library and each example either refuse a module or leave it valid.

    python tests/corpus/valid_results.py CORPUS.mlir... [--every N] [--only NAME]

A corpus holds modules between `// -----` lines. mlir-opt judges them before and after.
The rules run without regraft's own verifier, which would hide some of their faults.
With --compare, the ops that a pass leaves are counted against those that MLIR's leaves.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from regraft.codegen import load_rules, parse_rules
from regraft.runtime import (
    Operation,
    RegraftError,
    apply_conversion,
    apply_cse,
    apply_greedy,
    apply_one_shot,
    parse_ir,
    print_ir,
    run_transform,
)

ROOT = Path(__file__).resolve().parents[2]
SEPARATOR = re.compile(r"(?m)^// -----$\n?")

MLIR_PASSES = {
    "cse": "--cse",
    "inline": "--inline=default-pipeline=",
    "symbol_dce": "--symbol-dce",
}
DIALECTS = "affine arith cf complex index linalg llvm math memref scf tensor ub vector"

Job = Callable[[Operation], object]


def optimize_every_function(module: Operation, rules: object) -> None:
    """The example `hot_functions` looks only at the functions that are marked."""
    mark = parse_ir('"t.mark"() {hot.marked} : () -> ()').walk()[1].attributes
    for op in module.walk():
        if op.name == "func.func":
            op.attributes = {**op.attributes, **mark}
    run_transform(module, rules, entry_point="hot.main", on_remark=lambda _: None)


def stock_pass(name: str) -> Job:
    """The pass alone, with the definitions of the library's dialects."""
    files = DIALECTS.split() + ([] if name == "cse" else [name])
    rules = parse_rules("".join(f'#include "std/{file}.pdll"\n' for file in files))
    if name == "cse":
        return partial(apply_cse, rules=rules)
    return partial(apply_greedy, rules=rules, cleanup=False)


def jobs(only: list[str] | None) -> Iterator[tuple[str, Job]]:
    """Each set of rules with each way to run it."""
    paths = {"library": ROOT / "dsl/std/arith_simplify.pdll"}
    paths |= {name: ROOT / f"dsl/std/{name}.pdll" for name in MLIR_PASSES}
    paths |= {p.parent.name: p for p in sorted(ROOT.glob("examples/*/rules.pdll"))}
    if unknown := set(only or ()) - set(paths):
        sys.exit(f"no rules are called {min(unknown)}; there are {', '.join(paths)}")
    for name in only or paths:
        if name in MLIR_PASSES:
            yield name, stock_pass(name)
            continue
        # An example may import a dialect that lies beside it.
        sys.path.append(str(paths[name].parent))
        rules, text = load_rules(paths[name]), paths[name].read_text()
        if name == "hot_functions":
            yield name, partial(optimize_every_function, rules=rules)
        elif re.search(r"(?m)^illegal ", text):
            yield f"{name}, conversion", partial(apply_conversion, rules=rules)
            yield f"{name}, one-shot", partial(apply_one_shot, rules=rules)
        else:
            yield name, partial(apply_greedy, rules=rules)


@cache
def mlir_opt() -> list[str]:
    folder = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    flags = ["--allow-unregistered-dialect", "--mlir-print-op-generic"]
    return [
        f"{folder}/mlir-opt",
        *flags,
        "--mlir-disable-threading",
        "--disable-symbolication",
    ]


def run_mlir_opt(text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*mlir_opt(), *flags], input=text, capture_output=True, encoding="utf-8"
    )


def generic_forms(modules: list[str], *flags: str) -> list[str]:
    """Each module as mlir-opt prints it, or "" if it is refused."""
    if not modules:
        return []
    done = run_mlir_opt("\n// -----\n".join(modules), "--split-input-file", *flags)
    printed = [text.strip() for text in SEPARATOR.split(done.stdout)]
    if done.returncode >= 0 and len(printed) == len(modules):
        return printed
    if len(modules) == 1:
        return [""]
    # One of them crashed mlir-opt.
    half = len(modules) // 2
    return generic_forms(modules[:half], *flags) + generic_forms(modules[half:], *flags)


def read(corpora: list[Path], every: int) -> dict[str, Operation]:
    """The modules that mlir-opt accepts, by their file and their number in it."""
    texts = [
        (f"{path.name}:{number}", text)
        for path in corpora
        for number, text in enumerate(SEPARATOR.split(path.read_text("utf-8")))
    ][::every]
    forms = generic_forms([text for _, text in texts])
    return {
        name: parse_ir(form, name)
        for (name, _), form in zip(texts, forms, strict=True)
        if form
    }


def sweep(
    title: str, job: Job, modules: dict[str, Operation], compares: bool = False
) -> bool:
    """Print each fault and a summary. Gives whether all was well."""
    counts, results = Counter[str](), {}
    for name, original in modules.items():
        module = original.clone()
        try:
            job(module)
        except RegraftError:
            counts["refused"] += 1
            continue
        except Exception as error:
            error.add_note(f"while {title} ran on {name}")
            raise
        if (text := print_ir(module)) == input_text(original):
            counts["unchanged"] += 1
        else:
            results[name] = text
    for name, form in zip(results, generic_forms([*results.values()]), strict=True):
        counts["valid" if form else "invalid"] += 1
        if not form:
            complaint = run_mlir_opt(results[name]).stderr.partition("\n")[0]
            print(f"  {title} breaks {name}: {complaint[:240]}")
    summary = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    print(f"{title}: {summary}", flush=True)
    if compares and title in MLIR_PASSES:
        inputs = {name: input_text(module) for name, module in modules.items()}
        compare([*inputs.values()], [*(inputs | results).values()], MLIR_PASSES[title])
    return not counts["invalid"]


def compare(inputs: list[str], outputs: list[str], flag: str) -> None:
    """Print what we leave and what MLIR's pass does, where that pass succeeds."""
    rows = zip(inputs, outputs, generic_forms(inputs, flag), strict=True)
    names = [
        [[op.name for op in parse_ir(text).walk()] for text in row]
        for row in rows
        if row[2]
    ]
    counters = {"ops": len, "calls": lambda ops: ops.count("func.call")}
    for what, count in counters.items():
        before, ours, theirs = (sum(count(row[i]) for row in names) for i in range(3))
        same = sum(count(row[1]) == count(row[2]) for row in names)
        fewer = sum(count(row[1]) < count(row[2]) for row in names)
        print(
            f"  of {before} {what}, {ours} are left, and {theirs} by {flag}; "
            f"as many in {same} of {len(names)} modules, and fewer in {fewer}"
        )


input_text = cache(print_ir)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="take every Nth module"
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="'library', a pass, or an example",
    )
    parser.add_argument("--compare", action="store_true", help="run MLIR's passes too")
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be at least 1")
    modules = read(options.corpora, options.every)
    if not modules:
        sys.exit("mlir-opt accepts none of the modules")
    verdicts = [
        sweep(title, job, modules, options.compare) for title, job in jobs(options.only)
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
