"""How the time of a loop that consumes each op grows with the number of ops.

    python benchmarks/foreach.py

Ten times the ops should take about ten times as long. Each time is the least process
CPU time of a few runs, without reading the input.
"""

import gc
import time

from regraft.codegen import parse_rules
from regraft.runtime import Operation, RuleSet, parse_ir, run_transform

SIZES, RUNS = (5_000, 50_000), 3

RULES = """
TransformOp bench.drop(consumes target: Ops) with modifies_payload { erase target; }
TransformOp bench.main(root: Ops) with modifies_payload {
  let ops = find op<bench.a> in root;
  for one in ops { bench.drop(one); }
}
"""
SCRIPT = """
!op = !transform.any_op
"builtin.module"() ({
  "transform.named_sequence"() ({
  ^bb0(%root: !op):
    %ops = "transform.structured.match"(%root) {ops = ["bench.a"]} : (!op) -> !op
    "transform.foreach"(%ops) ({
    ^bb0(%one: !op):
      "bench.drop"(%one) : (!op) -> ()
      "transform.yield"() : () -> ()
    }) : (!op) -> ()
    "transform.yield"() : () -> ()
  }) {sym_name = "__transform_main", function_type = (!op) -> ()} : () -> ()
}) {transform.with_named_sequence} : () -> ()
"""


def seconds(size: int, rules: RuleSet, script: Operation | None) -> float:
    payload = parse_ir('"bench.a"() : () -> ()\n' * size)
    gc.collect()
    started = time.process_time()
    run_transform(payload, rules, script=script)
    elapsed = time.process_time() - started
    assert len(payload.walk()) == 1
    return elapsed


def main() -> None:
    rules = parse_rules(RULES)
    print(f"| Loop | {SIZES[0]:,} ops | {SIZES[1]:,} ops | Ratio |")
    print("|---|---|---|---|")
    for name, script in (("`transform.foreach`", parse_ir(SCRIPT)), ("`for`", None)):
        rounds = [[seconds(size, rules, script) for size in SIZES] for _ in range(RUNS)]
        few, many = map(min, zip(*rounds, strict=True))
        print(f"| {name} | {few:.2f} s | {many:.2f} s | {many / few:.1f} |")


if __name__ == "__main__":
    main()
