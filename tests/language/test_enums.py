"""`Enum` declarations, and `case<...>` in matches, built ops and expressions."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, apply_greedy, parse_attribute, parse_ir

TOY = """
Enum toy.Mode {fast, exact = 4, safe, "half-way"} with integer(32);
Enum toy.Side {left, right} with spelled("#toy<side {}>");
Enum toy.Flags {none = 0, a, b, c, all = 7} with spelled("#toy.flags<{}>"), flags(",");
Enum toy.Bits {a, b, c} with integer(8), flags;
Enum toy.Word {up, down} with spelled("\\"{}\\"");
Op toy.x() {
  mode: toy.Mode = case<exact>, side?: toy.Side, flags?: toy.Flags, bits?: toy.Bits,
  word?: toy.Word, sides?: List<toy.Side>, plain?: Attr
};
"""


def applied(rules, ir='"toy.in"() : () -> ()'):
    module = parse_ir(ir)
    apply_greedy(module, parse_rules(rules))
    return module.walk()[-1]


def building(entry, op="toy.x", before=TOY):
    return f"{before} Pattern => replace op<toy.in> with op<{op}> {{{entry}}};"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("mode = case<fast>", "0 : i32"),
        ("mode = case<safe>", "5 : i32"),
        ('mode = case<"half-way">', "6 : i32"),
        ("mode = case<fast> if 1 > 2 else (case<exact>)", "4 : i32"),
        ("mode = [case<fast>, case<safe>][1]", "5 : i32"),
        ("mode = case<Mode.safe>", "5 : i32"),
        ("side = case<right>", "#toy<side right>"),
        ("word = case<down>", '"down"'),
        ("flags = case<c | a>", "#toy.flags<a,c>"),
        ("flags = case<c | b | a>", "#toy.flags<all>"),
        ("flags = case<none | b>", "#toy.flags<b>"),
        ("flags = case<none>", "#toy.flags<none>"),
        ("bits = case<a | c>", "5 : i8"),
        (
            "sides = array_attr([case<left> for _ in [1]] + [case<right>])",
            "[#toy<side left>, #toy<side right>]",
        ),
        ("plain = case<toy.Bits.b | c>", "6 : i8"),
        ("plain = array_attr([case<Bits.a>, case<c>])", "[1 : i8, 4 : i8]"),
    ],
)
def test_a_built_op_gets_the_attribute(entry, expected):
    found = applied(building(entry)).get_attr(entry.split()[0])
    assert found == parse_attribute(expected)


@pytest.mark.parametrize(
    ("given", "matches"),
    [("", True), ("{mode = 4 : i32}", True), ("{mode = 0 : i32}", False)],
)
def test_a_match_and_set_know_the_enum(given, matches):
    rule = """Pattern {
      let root = op<toy.x> {mode = case<exact>};
      rewrite root with { set root {mode = case<safe>}; };
    }"""
    op = applied(TOY + rule, f'"toy.x"() {given} : () -> ()')
    assert (op.get_attr("mode") == parse_attribute("5 : i32")) == matches


def test_each_row_of_a_table_has_its_own_enum():
    rules = """#include "std/arith.pdll"
    for Compare in [arith.cmpi, arith.cmpf] {
      Pattern => replace op<Compare> {predicate = case<ult>} with op<toy.hit>;
    }"""
    for name, number, hit in ("cmpi", 6, True), ("cmpf", 11, True), ("cmpf", 6, False):
        ir = f"""%0 = "arith.{name}"() {{predicate = {number}}} : () -> i1
            "toy.use"(%0) : (i1) -> ()"""
        assert (applied(rules, ir).operands[0].op.name == "toy.hit") == hit


@pytest.mark.parametrize(
    ("before", "op", "entry", "expected"),
    [
        ('#include "std/llvm.pdll"', "llvm.fence", "ordering = case<seq_cst>", "7"),
        ("import dialect arith;", "toy.y", "p = case<arith.CmpIPredicate.ult>", "6"),
        (
            "import dialect arith;",
            "toy.y",
            "p = case<FastMathFlag.ninf | nnan>",
            "#arith.fastmath<nnan,ninf>",
        ),
        (
            "import dialect linalg;",
            "toy.y",
            "p = case<IteratorType.parallel>",
            "#linalg.iterator_type<parallel>",
        ),
        (
            '#include "std/stablehlo.pdll"',
            "toy.y",
            "p = case<Precision.HIGH>",
            "#stablehlo<precision HIGH>",
        ),
    ],
)
def test_enums_of_libraries(before, op, entry, expected):
    found = applied(building(entry, op, before)).get_attr(entry.split()[0])
    assert found == parse_attribute(expected)


def test_an_op_of_xdsl_knows_its_enums():
    parse_rules("""import dialect arith; import dialect linalg;
    Pattern => erase op<arith.cmpf> {predicate = case<olt>, fastmath = case<fast>};
    Pattern => erase op<linalg.generic> {iterator_types = array_attr([case<reduction>])};
    """)


@pytest.mark.parametrize(
    "comparison",
    ["case < one > zero", "case<one>zero", "case < one >= zero", "case < one"],
)
def test_case_is_still_a_name(comparison):
    rule = f"""Pattern {{
      let case = 0; let one = 1; let zero = 0;
      where {comparison};
      replace op<toy.in> with op<toy.out>;
    }}"""
    assert applied(rule).name == "toy.out"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (building("mode = case<exakt>"), "no case 'exakt'; did you mean 'exact'?"),
        (building("mode = case<FAST>"), "did you mean 'fast'?"),
        (building("mode = case<fast | safe>"), "are not flags"),
        (building("mode = case<Side.left>"), "holds a 'toy.Mode', not a 'Side'"),
        (building("plain = case<left>"), "as in 'case<toy.Side.left>'"),
        (building("sides = case<left>"), "nothing here tells which enum"),
        (building("plain = case<toy.Sid.left>"), "did you mean 'toy.Side'?"),
        (
            TOY
            + "Enum b.Side {x} with integer(8); Function F() -> Attr => case<Side.x>;",
            "may be b.Side or toy.Side",
        ),
        (
            '#include "std/arith.pdll"\nPattern => erase op<arith.cmpi | arith.cmpf> {predicate = case<ult>};',
            "a different attribute",
        ),
        ("Enum a.E {x};", "must say in one way"),
        ("Enum E {x} with integer(8);", "expected the form"),
        ("Enum a.E {x, x} with integer(8);", "already defined"),
        ("Enum a.E {x = 256} with integer(8);", "no MLIR attribute"),
        ('Enum a.E {x} with spelled("#a<{}");', "no MLIR attribute"),
        ("Enum a.E {x: Attr} with integer(8);", "expected a case"),
        ("Op a.b() {k: a.E};", "an enum that is declared above"),
    ],
)
def test_faults(text, message):
    with pytest.raises(RegraftError) as raised:
        parse_rules(text)
    assert message in str(raised.value)
    assert raised.value.diagnostics[0].place.line
