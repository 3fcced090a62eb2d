"""What the steps of a transform op do."""

import pytest

from regraft.codegen import load_rules, parse_rules
from regraft.runtime import RegraftError, parse_ir, print_ir, read_ir, run_transform

PAYLOAD = """"t.outer"() ({
  %0 = "t.a"() {n = 1} : () -> i32
  "t.outer"() ({
    %1 = "t.a"() {n = 2} : () -> i32
  }) : () -> ()
}) : () -> ()"""
LIBRARY = """
Rules Rename { Pattern => replace op<t.a> with op<t.b>; }
Rules Stuck { illegal op<t.a>; }
TransformOp t.drop(consumes target: Ops) with modifies_payload => erase target;
TransformOp t.above(root: Ops, least: Int) -> Ops<t.a>
  => find op<t.a> {n = n: Attr} in root where 6 / (signed(n) - least) > 0;
TransformOp t.halves(h: Ops) -> (Ops, Ops) python [{ return h[:1], h[1:] }];
TransformOp t.sneak(h: Ops) python [{ rewriter.erase(h[0]) }];
TransformOp t.decline(h: Ops) python [{ raise SilenceableFailure("not today") }];
"""


def run(steps):
    """The payload afterwards, and the line and text of each remark."""
    main = f"TransformOp t.main(root: Ops) with modifies_payload {{\n{steps}\n}}"
    module, remarks = parse_ir(PAYLOAD), []
    rules = parse_rules(main + LIBRARY)
    run_transform(module, rules, on_remark=remarks.append)
    return module, [f"{r.place.line} {r.message}" for r in remarks]


@pytest.mark.parametrize(
    ("steps", "remarks"),
    [
        ('remark(find op<t.a | t.outer> in root, "x");', ["1 x", "2 x", "3 x", "4 x"]),
        ('remark(find op<t.outer> in (find op<t.outer> in root), "x");', ["3 x"]),
        ('remark(t.above(root, 1), "x");', ["4 x"]),
        ('remark(parent(t.above(root, 0)), "x");', ["1 x", "3 x"]),
        ('let h = t.halves(t.above(root, 0)); remark(merge(h.1, h.0, h.1, true), "x");', ["4 x", "2 x"]),
        ('let h = t.above(root, 0); for x in h { remark(x, "a"); remark(defining_op(results(x)), "b"); }', ["2 a", "2 b", "4 a", "4 b"]),
        ('let h = t.above(root, 0); apply Rename to root; remark(h, "x");', ["2 x", "4 x"]),
        ('let h = t.above(root, 0); try { t.drop(h); t.decline(root); } else { remark(h, "x"); }', ["2 x", "4 x"]),
        ('let h = t.above(root, 9); try { where len(h) > 0; } else { remark(t.above(root, 1), "x"); }', ["4 x"]),
        ('try { apply Stuck to root with driver(one_shot); } else { remark(t.above(root, 1), "x"); }', ["4 x"]),
    ],
)  # fmt: skip
def test_steps(steps, remarks):
    assert run(steps)[1] == remarks


def test_a_failed_attempt_leaves_the_payload_as_it_was():
    module, _ = run("""try {
      apply Rename to root;
      annotate(root, "seen");
      erase find op<t.b> in root;
      t.decline(root);
    }""")
    assert print_ir(module) == print_ir(parse_ir(PAYLOAD))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("t.decline(root);", "not today"),
        ("try { t.sneak(t.above(root, 1)); }", "modifies_payload"),
        ("let n = 1 / (len(root) - 1);", r"<rules>:2:\d+: error: .*divided by zero"),
        ('let h = t.above(root, 1);\nerase find op<t.outer> in root;\nremark(h, "x");', r"<rules>:4:1: error: .*invalidated"),
    ],
)  # fmt: skip
def test_a_failure(steps, message):
    with pytest.raises(RegraftError, match=message):
        run(steps)


def test_only_hot_functions_are_lowered(checkout):
    folder = checkout / "examples" / "hot_functions"
    module, remarks = read_ir(folder / "input.mlir"), []
    run_transform(module, load_rules(folder / "rules.pdll"), on_remark=remarks.append)
    bodies = [[op.name for op in f.walk()[1:-1]] for f in module.regions[0].first.ops]
    assert bodies == [
        ["llvm.mlir.constant", "llvm.shl"],
        ["arith.constant", "arith.addi", "arith.divsi"],
        ["arith.constant", "arith.addi"],
    ]
    assert [remark.message for remark in remarks] == ["this function cannot be lowered"]


SIGNATURES = """
Rules Lower {
  convert type<"index"> to type<"i64">;
  convert c: Type where is_complex(c) to (element_type(c), element_type(c));
  retype op<t.f>;
  legal op<t.use | builtin.module>;
}
TransformOp t.arguments(ops: Ops) -> Values
  python [{ return ops[0].regions[0].first.arguments }];
TransformOp t.main(root: Ops) with modifies_payload {
  let arguments = t.arguments(find op<t.f> in root);
  apply Lower to root with driver(DRIVER), mode(MODE);
  remark(arguments, "here");
}"""


def convert_arguments(driver, module, mode="partial"):
    """The note on each argument of `t.f`, by a handle taken before its conversion."""
    rules, remarks = SIGNATURES.replace("DRIVER", driver).replace("MODE", mode), []
    run_transform(module, parse_rules(rules), on_remark=remarks.append)
    return [remark.notes[0].message for remark in remarks]


@pytest.mark.parametrize("driver", ["conversion", "one_shot"])
def test_a_handle_follows_converted_block_arguments(driver):
    module = parse_ir("""
    "t.f"() ({
    ^a(%a: index, %b: i1, %c: index):
      "t.use"(%c) : (index) -> ()
    }) : () -> ()""")
    assert convert_arguments(driver, module) == [
        f"value handle points to a block argument #{index} in block #0 in region #0"
        for index in range(3)
    ]
    with pytest.raises(RegraftError, match="which no single value has replaced"):
        convert_arguments(
            driver, parse_ir('"t.f"() ({^a(%z: complex<f32>):}) : () -> ()')
        )


@pytest.mark.parametrize("driver", ["conversion", "one_shot"])
def test_a_full_conversion_spares_the_script_that_runs_it(driver):
    text = """
    "builtin.module"() ({
      "t.f"() ({ ^a(%a: index): }) : () -> ()
      "transform.named_sequence"() ({
      ^a(%root: !transform.any_op):
        "t.main"(%root) : (!transform.any_op) -> ()
        "transform.yield"() : () -> ()
      }) {sym_name = "__transform_main", function_type = (!transform.any_op) -> ()} : () -> ()
    }) {transform.with_named_sequence} : () -> ()"""
    module = parse_ir(text)
    assert len(convert_arguments(driver, module, "full")) == 1
    assert print_ir(module) == print_ir(parse_ir(text.replace("index", "i64")))
