"""A rule that is wrong only for a rare attribute, constant or shape of IR is not proved."""

import pytest

PICK = """
Op toy.pick(a: Value, b: Value) {side: Attr} -> (r: Type) with pure, same_type;
Semantics op<toy.pick>(a: Value, b: Value) {side = s: Attr} => b if s == %s else a;
"""
FORWARD = """
Op toy.outer(a: Value, b: Value) {how: Attr} -> (r: Type) with pure, same_type;
Semantics op<toy.outer>(a: Value, b: Value) {how = h: Attr} => op<toy.pick>(a, b) {side = h};
"""
FIRST = "Pattern P {{ let r = op<toy.{}>(a: Value, _: Value); {} replace r with a; }}"
RIGHT = 'attr<"#toy.side<right>">'
COMPUTED = 'enum_attr("toy.side", ["right"])'

CONSTANT = "Op toy.const() {{{}: Attr}} -> (r: Type) with pure, constant;"
ADD = """Pattern P {{
  let r = op<arith.addi>(x: Value, constant(c: Attr));
  where {};
  replace r with x;
}}"""
MASK = """Pattern P {{
  let k = constant(c: Attr);
  let r = op<arith.select>(op<arith.cmpi>(x: Value, x) {{predicate = attr<"0">}}, x, k);
  where {};
  replace r with op<arith.ori>(x, op<arith.xori>(k, k));
}}"""
TWICE = """Pattern P {{
  let r = op<arith.ori>(op<arith.muli>(x: Value, y: Value), op<arith.muli>(x, z: Value));
  where {};
  replace r with op<arith.muli>(x, {});
}}"""
POISON = "Op ub.poison() {value: Attr} -> (r: Type) with pure, constant;"

# A wrong rule, and one that differs from it only in being right.
PAIRS = {
    "a computed enum": (
        PICK % COMPUTED + FIRST.format("pick", ""),
        PICK % COMPUTED
        + FIRST.format("pick", f'where get_attr(r, "side") != {RIGHT};'),
    ),
    "an enum in the semantics of another op": (
        PICK % RIGHT + FORWARD + FIRST.format("outer", ""),
        PICK % RIGHT
        + FORWARD
        + FIRST.format("outer", f'where get_attr(r, "how") != {COMPUTED};'),
    ),
    "poison": (POISON + MASK.format("c == c"), POISON + MASK.format("is_int_attr(c)")),
    "a resource": (
        ADD.format('unsigned(c) == 0 if kind_of(c) != "dense_resource" else true'),
        ADD.format("unsigned(c) == 0"),
    ),
    "a constant that is no number": (
        CONSTANT.format("value") + ADD.format("not has_type(c) or unsigned(c) == 0"),
        CONSTANT.format("value") + ADD.format("unsigned(c) == 0"),
    ),
    "a constant whose attribute has another name": (
        CONSTANT.format("values")
        + "Pattern P => replace op<arith.addi>(x: Value, op<toy.const>) with x;",
        CONSTANT.format("values")
        + ADD.format("unsigned(c) == 0").replace(
            "constant(c: Attr)", "op<toy.const> {values = c: Attr}"
        ),
    ),
    "one op that is matched twice": (
        TWICE.format("has_one_use(x) or y == x and z == x", "x"),
        TWICE.format("has_one_use(x) or y == x and z == x", "z"),
    ),
}


@pytest.fixture
def verdict(workspace):
    def verdict(rules, *options):
        workspace.write({"r.pdll": f'#include "std/arith.pdll"\n{rules}'})
        done = workspace.regraft("verify", "r.pdll", "--types", "i4", "-j1", *options)
        assert done.out.startswith("P: "), done.err
        assert "the prover failed" not in done.out
        return done.out.split()[1]

    return verdict


@pytest.mark.parametrize("case", PAIRS)
def test_only_the_right_rule_is_proved(verdict, case):
    wrong, right = PAIRS[case]
    assert verdict(wrong) in ("refuted", "unknown")
    assert verdict(right) == "proved"


@pytest.mark.parametrize("guard", ["IsZero(y)", "where not IsZero(y) or x == y"])
def test_an_op_that_nothing_connects_to_the_root(verdict, guard):
    assert verdict(f"""
        Constraint IsZero(v: Value) {{ let k = constant(attr<"0 : i4">); where k == v; }}
        Pattern P {{
          let r = op<arith.ori>(x: Value, y: Value);
          {guard};
          replace r with x;
        }}""") == "unknown"


def test_a_constant_of_tosa(verdict, llvm):
    """Its `values` may be a resource, or have another element type than its result."""
    tosa = '#include "mlir/Dialect/Tosa/IR/TosaOps.td"\n'
    rule = tosa + ADD.format("not is_int_attr(c) or unsigned(c) == 0")
    assert verdict(rule, "-I", llvm.include) in ("refuted", "unknown")
    rule = tosa + ADD.format("unsigned(c) == 0")
    assert verdict(rule, "-I", llvm.include) == "unknown"


ADD_K = """
Op toy.addk(x: Value) {k: Attr} -> (r: Type) with pure, same_type;
Semantics op<toy.addk>(x: Value) {k = k: Attr} -> (t: Type)
  => op<arith.addi>(x, constant<arith>(int_attr(signed(k) if is_int_attr(k) else 1, t)));
Pattern P { let r = op<toy.addk>(x: Value) {k = k: Attr}; where %s; replace r with x; }
"""


@pytest.mark.parametrize(
    "guard",
    [
        "is_signed(type_of(k))",
        "is_unsigned(type_of(k))",
        "is_complex(type_of(k))",
        "is_memref(type_of(k))",
        "width(type_of(k)) == 7",
        "type_of(k) == int_type(3 + 4)",
        "[type_of(k)] == [int_type(3 + 4)]",
        "width(element_type(k)) == 7",
        'splat(k) == attr<"1 : i7">',
        "is_splat(k) and is_float_attr(k)",
        "signed(k) > 1 << 70",
    ],
)
def test_an_attribute_may_have_a_type_that_is_not_tried(verdict, guard):
    rule = ADD_K % f"(is_int_attr(k) and signed(k) == 0) or ({guard})"
    assert verdict(rule) in ("refuted", "unknown")


@pytest.mark.parametrize(
    "guard", ["type_of(k) == type_of(x)", "is_integer(type_of(k))"]
)
def test_a_right_rule_may_ask_for_the_type_of_an_attribute(verdict, guard):
    assert verdict(ADD_K % f"{guard} and signed(k) == 0") == "proved"


@pytest.mark.parametrize(
    ("guard", "expected"),
    [("has_one_use(n)", "proved"), ("not has_one_use(n)", "refuted")],
)
def test_a_value_with_one_use_is_not_both_operands(verdict, guard, expected):
    rule = f"""Pattern P {{
      let n = op<arith.negf>(y: Value);
      where {guard};
      replace op<arith.subf>(x: Value, n) {{fastmath = f: Attr}}
        with op<arith.addf>(x, y) {{fastmath = f}};
    }}"""
    assert verdict(rule, "--types", "f16", "--timeout", "60") == expected


@pytest.mark.parametrize(
    "guard", ["signed(k) > 1 << 130", "unsigned(k) - signed(k) == 1 << 7"]
)
def test_a_verdict_lists_the_types_tried_for_an_attribute(workspace, guard):
    """These rules are wrong for an `i256` and for an `i7`, which are not tried."""
    rule = ADD_K % f"signed(k) == 0 or {guard}"
    workspace.write({"r.pdll": f'#include "std/arith.pdll"\n{rule}'})
    out = workspace.regraft("verify", "r.pdll", "--types", "i4", "-j1").out
    assert out.startswith(
        "P: proved (i4; attributes only of i4, i32, i64, si128, ui128)"
    )
