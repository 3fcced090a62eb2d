"""A process that goes on for long: threads share rules, and memory comes back."""

import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    ArrayAttr,
    RuleSet,
    StringAttr,
    analyze_conversion,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    apply_to_ops,
    apply_walk,
    parse_attribute,
    parse_ir,
    print_ir,
    run_transform,
)
from regraft.runtime.ir.interning.sweeping import INTERNED
from regraft.runtime.support.collector import paused_collector

THREADS = 4
LOWERING = """
  illegal dialect high;
  legal dialect low;
  Pattern => replace op<high.neg> (a: Value) with op<low.neg>(a) {k = attr<"#low.k<1>">};
  Pattern => replace op<high.add>(a: Value, b: Value) with op<low.add>(a, b);
"""
FILLER = "".join(f"Pattern => erase op<other.n{n}>;\n" for n in range(60))
RULES = f"""
{FILLER}{LOWERING}
Rules Lower {{ {FILLER}{LOWERING} }}
TransformOp demo.main(root: Ops) with modifies_payload {{
  for f in (find op<func.func> in root) {{ try {{ apply Lower to f with driver(conversion); }} }}
}}
"""
IR = """
"func.func"() <{sym_name = "f", function_type = (i32) -> i32}> ({
^entry(%x: i32):
  %0 = "high.neg"(%x) : (i32) -> i32
  %1 = "high.add"(%0, %x) : (i32, i32) -> i32
  "func.return"(%1) : (i32) -> ()
}) : () -> ()
"""
SCRIPT = parse_ir("""
"builtin.module"() ({
  "transform.named_sequence"() <{sym_name = "__transform_main",
      function_type = (!transform.any_op) -> (), arg_attrs = [{transform.readonly}]}> ({
  ^entry(%root: !transform.any_op):
    "demo.main"(%root) : (!transform.any_op) -> ()
    "transform.yield"() : () -> ()
  }) : () -> ()
}) {transform.with_named_sequence} : () -> ()
""")


def on_listed_ops(module, rules):
    apply_to_ops([op for op in module.walk() if op.dialect == "high"], rules)


def analyzed_and_converted(module, rules):
    assert sum(op.dialect == "high" for op in analyze_conversion(module, rules)) == 2
    apply_conversion(module, rules)


@pytest.fixture
def together():
    """Runs a function in several threads at once, which take very short turns."""
    gate, interval = Barrier(THREADS), sys.getswitchinterval()

    def start(work, index):
        gate.wait()
        return work(index)

    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(THREADS) as pool:
        yield lambda work: [*pool.map(partial(start, work), range(THREADS))]
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    "drive",
    [
        apply_greedy,
        apply_walk,
        on_listed_ops,
        apply_conversion,
        apply_one_shot,
        analyzed_and_converted,
        partial(run_transform, entry_point="demo.main"),
        partial(run_transform, script=SCRIPT),
    ],
    ids=[
        "greedy",
        "walk",
        "ops",
        "conversion",
        "one-shot",
        "analysis",
        "transform",
        "script",
    ],
)
def test_threads_share_rules_that_none_has_used(drive, together):
    def rewritten(rules, _):
        drive(module := parse_ir(IR), rules)
        return print_ir(module)

    library = parse_rules(RULES)
    found = set()
    for _ in range(40):
        found.update(together(partial(rewritten, RuleSet([library]))))
    assert found == {rewritten(library, 0)}
    assert "high." not in found.pop()


def test_threads_leave_the_interpreter_as_they_found_it(together):
    def work(index):
        if not index:
            parse_rules("Pattern => erase op<threads.only>;")
        for _ in range(5):
            parse_attribute("[" * 900 + "]" * 900)
        for _ in range(3000):
            with paused_collector():
                pass

    limit = sys.getrecursionlimit()
    together(work)
    assert (sys.getrecursionlimit(), gc.isenabled()) == (limit, True)


def test_a_term_stays_unique_while_another_thread_frees_terms(together):
    def work(index):
        for n in range(5000 if index else 8):
            if not index:
                gc.collect()
                continue
            name = f"contended {n % 50}"
            assert ArrayAttr([StringAttr(name)]) is ArrayAttr([StringAttr(name)])

    together(work)


def unique_module(n):
    return f"""
    #inner = [dense<[{n}, 1]> : tensor<2xi32>, affine_map<(i) -> (i * {n + 2} + 1)>]
    "t.op"() {{v = #t.box<#inner>}} : () -> tensor<{n}x!t.n{n}> loc("n"("f{n}":1:2))
    """


def test_the_terms_of_a_dropped_module_are_freed():
    kept = parse_ir(unique_module(0))
    gc.collect()
    before = len(INTERNED)
    modules = [parse_ir(unique_module(n)) for n in range(1000, 1100)]
    assert len(INTERNED) > before + 1000
    del modules
    gc.collect()
    assert len(INTERNED) <= before
    [_, old], [_, new] = kept.walk(), parse_ir(unique_module(0)).walk()
    assert old.get_attr("v") is new.get_attr("v")
    assert old.results[0].type is new.results[0].type
    assert old.location is new.location


def test_a_deep_term_is_freed_by_one_collection():
    gc.collect()
    before, term = len(INTERNED), StringAttr("innermost")
    for _ in range(100_000):
        term = ArrayAttr([term])
    del term
    gc.collect()
    assert len(INTERNED) <= before


def test_dropped_weights_do_not_pile_up(monkeypatch):
    # How soon a collection is due depends on what else the process holds.
    monkeypatch.setattr("regraft.runtime.support.collector._BYTES_PER_OBJECT", 0)
    monkeypatch.setattr("regraft.runtime.support.collector._due", 0)
    tracemalloc.start()
    try:
        for n in range(50):
            weights = f'dense<"0x{f"{n:08X}" * 250_000}"> : tensor<250000xi32>'
            parse_ir(f'"t.op"() {{v = {weights}}} : () -> ()')
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40_000_000
