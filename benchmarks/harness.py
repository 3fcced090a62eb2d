"""Running regraft and mlir-opt as processes, and reading what they took."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
REGRAFT = str(Path(sys.executable).with_name("regraft"))
Word = str | Path


class Cost(NamedTuple):
    """Seconds of the whole process and of its rewriting, and its peak memory in bytes."""

    process: float
    rewrite: float
    memory: int


# A process inherits its parent's peak memory, so a small launcher starts the command and
# reports its cost.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss * 1024}")
sys.exit(bool(status))
"""


def run(*command: Word) -> tuple[Cost, str]:
    """The cost of a process that succeeds, and its standard error."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER]
    done = subprocess.run([*launcher, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[:2000]}")
    seconds, memory = done.stdout.split()[-2:]
    return Cost(float(seconds), 0, int(memory)), done.stderr


def apply(rules: Path, source: Path, output: Path, *options: str) -> Cost:
    stats = output.with_suffix(".json")
    command = [REGRAFT, "apply", rules, source, "-o", output, "--stats", stats]
    cost, _ = run(*command, *options)
    return cost._replace(rewrite=json.loads(stats.read_text())["seconds"]["rewrite"])


def compile_rules(text: str, module: Path) -> Cost:
    """`text` may include the rule files beside this one."""
    rules = module.with_suffix(".pdll")
    rules.write_text(text)
    return run(REGRAFT, "compile", rules, "-I", HERE, "-o", module)[0]


@cache
def llvm() -> Path:
    return Path(
        subprocess.check_output(["llvm-config-22", "--prefix"], text=True).strip()
    )


def mlir_opt(flag: str, source: Path, output: Path) -> Cost:
    """One pass, on one thread and without the verifier."""
    cost, report = run(
        *(llvm() / "bin/mlir-opt", flag, source, "-o", output, "--mlir-timing"),
        *("--mlir-disable-threading", "--verify-each=false"),
        *("--mlir-print-op-generic", "--allow-unregistered-dialect"),
    )
    (seconds,) = re.findall(r"(?m)([\d.]+) \(.*%\) .*(?:Pass|Canonicalizer)$", report)
    return cost._replace(rewrite=float(seconds))


def print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
