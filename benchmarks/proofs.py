"""At which types `regraft verify` proves the rules of std/arith_simplify.pdll.

    python benchmarks/proofs.py

It fails unless every rule is proved, and none is left open at `i1` or `i8`.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

LIBRARY = Path(__file__).resolve().parent.parent / "dsl/std/arith_simplify.pdll"
TYPES = ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64"]
VERDICT = re.compile(r"(?m)^(\S+): \w+ \((.*?)(?:(?:; )?timed out: (.*))?\)$")


def verify(*options: str) -> str:
    command = [sys.executable, "-m", "regraft.cli", "verify", str(LIBRARY), *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout


def main() -> None:
    verdicts = verify()
    proved, late = Counter[str](), Counter[str]()
    for rule, done, left in VERDICT.findall(verdicts):
        proved.update(done.split(", "))
        late.update(left.split(", "))
        # A slow machine gets longer for what must be proved.
        if not done or {"i1", "i8"} & {*left.split(", ")}:
            types = "i1,i8" if done else left.split(", ")[0]
            verify("--only", rule, "--types", types, "--timeout", "300", "--strict")
    if unknown := re.findall(r"(?m)^\S+: unknown(?! \(timed out).*", verdicts):
        sys.exit("\n".join(unknown))
    print("| Rules |", " | ".join(f"`{type}`" for type in TYPES), "|")
    print("|---" * (len(TYPES) + 1) + "|")
    for title, counts in (("Proved", proved), ("Timed out", late)):
        print(f"| {title} |", " | ".join(str(counts[type]) for type in TYPES), "|")


if __name__ == "__main__":
    main()
