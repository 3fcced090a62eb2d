"""A match never reads a converted producer as if it had the original types."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Listener,
    RegraftError,
    apply_conversion,
    apply_greedy,
    parse_ir,
)
from tests.support.converting import both_drivers, converted, printed, snapshot

WIDEN = """
#include "std/arith.pdll"
convert type<"i16"> to type<"i32">;
legal dialect arith where types_legal(root);
legal dialect low, t;
Pattern Widen {
  let root = op<arith.constant> {value = c: Attr} -> (type<"i16">);
  replace root with op<arith.constant> {value = int_attr(signed(c), type<"i32">)};
}
Pattern Add => replace op<arith.addi>(a: Value, b: Value) -> (type<"i16">) with op<arith.addi>(a, b);
Pattern Extend with benefit(0) => replace op<arith.extui>(x: Value) with op<low.extend>(x);
"""
CONSTANT = '%c = "arith.constant"() <{value = -3 : i16}> : () -> i16\n'
EXTEND = """%e = "arith.extui"(%c) : (i16) -> i64
"t.use"(%e) : (i64) -> ()"""
RESULT = "int_attr(unsigned(c), t)"


@both_drivers
@pytest.mark.parametrize("listener", [None, Listener()])
@pytest.mark.parametrize("operand", ["constant(c: Attr)", "op<arith.constant> {value = c: Attr}"])  # fmt: skip
@pytest.mark.parametrize(
    ("kind", "action"),
    [("Fold", f"fold root to {RESULT}"), ("Pattern", f"replace root with constant({RESULT})")],
)  # fmt: skip
def test_a_rule_reads_the_original_constant(convert, listener, operand, kind, action):
    rule = f"{kind} {{ let root = op<arith.extui>({operand}) -> (t: Type); {action}; }}"
    rules = parse_rules(WIDEN + rule)
    assert converted(convert, rules, CONSTANT + EXTEND, listener=listener) == printed(
        """%c = "arith.constant"() <{value = -3 : i32}> : () -> i32
        %e = "arith.constant"() <{value = 65533 : i64}> : () -> i64
        "t.use"(%e) : (i64) -> ()"""
    )


@both_drivers
def test_a_matched_constant_is_converted_for_a_built_op(convert):
    rules = parse_rules(WIDEN + """Pattern {
          let k = constant(c: Attr);
          replace op<arith.extui>(k) with op<low.extend>(k) {was = c};
        }""")
    text = f'{CONSTANT}{EXTEND} "t.use"(%c) : (i16) -> ()'
    assert converted(convert, rules, text) == printed(
        """%c = "arith.constant"() <{value = -3 : i32}> : () -> i32
        %old = "builtin.unrealized_conversion_cast"(%c) : (i32) -> i16
        %e = "low.extend"(%c) {was = -3 : i16} : (i32) -> i64
        "t.use"(%e) : (i64) -> ()
        "t.use"(%old) : (i16) -> ()"""
    )


@both_drivers
@pytest.mark.parametrize(
    "rule",
    [
        "Pattern => replace op<arith.extui>(op<arith.addi>(_: Value, constant(c: Attr))) with op<low.wrong> {c = c};",
        f"Fold {{ let root = op<arith.extui>(op<arith.addi>(_: Value, constant(c: Attr))) -> (t: Type); fold root to {RESULT}; }}",
        """Constraint IsSum(v: Value) { v is op<arith.addi>; }
        Fold { let root = op<arith.extui>(x: Value) -> (t: Type); where IsSum(x); fold root to int_attr(0, t); }""",
    ],
)  # fmt: skip
def test_a_converted_op_of_the_source_dialect_is_hidden(convert, rule):
    text = CONSTANT + '%s = "arith.addi"(%c, %c) : (i16, i16) -> i16\n'
    text += EXTEND.replace("%c", "%s")
    assert "low.extend" in converted(convert, parse_rules(WIDEN + rule), text)


@pytest.mark.parametrize("convert", [apply_conversion, apply_greedy])
def test_a_constant_that_was_another_op_is_hidden(convert):
    rules = parse_rules(
        """#include "std/arith.pdll"
        convert type<"i16"> to type<"i32">;
        illegal dialect high; legal dialect arith, low;
        Pattern => replace op<high.minus_three> with constant<arith>(attr<"-3 : i32">);
        Pattern => replace op<high.show>(constant(c: Attr)) with op<low.show> {c = c};
        Pattern with benefit(0) => replace op<high.show>(x: Value) with op<low.show>(x);"""
    )
    text = '%c = "high.minus_three"() : () -> i16 "high.show"(%c) : (i16) -> ()'
    assert converted(convert, rules, text) == printed(
        """%c = "arith.constant"() <{value = -3 : i32}> : () -> i32
        "low.show"(%c) : (i32) -> ()"""
    )


@both_drivers
def test_only_a_pattern_sees_an_op_of_the_target(convert):
    rules = """#include "std/arith.pdll"
        convert type<"i16"> to type<"i32">;
        illegal dialect high; legal dialect arith, low;
        Pattern => replace op<high.a> with op<low.a>;
        Pattern => replace op<high.b>(op<low.a>) with op<low.fused>;
        Fold { let root = op<high.b>(op<low.a>); fold root to attr<"0 : i64">; }
        Materializer high(value: Attr, t: Type) => op<low.wrong> -> (t);"""
    text = '%a = "high.a"() : () -> i16 %b = "high.b"(%a) : (i16) -> i64'
    assert "low.fused" in converted(convert, parse_rules(rules), text)


def test_a_failure_leaves_no_copy_of_a_constant():
    module = parse_ir(CONSTANT + '%p = "arith.muli"(%c, %c) : (i16, i16) -> i16')
    before = snapshot(module)
    with pytest.raises(RegraftError, match=r"legalize operation 'arith\.muli'"):
        apply_conversion(module, parse_rules(WIDEN))
    assert snapshot(module) == before


DEFINED = """Op high.const() {value: Attr} -> (r: Type) with pure, constant;
Op low.const() {value: Attr} -> (r: Type) with pure, constant;"""
LOWER = """
illegal dialect high; legal dialect low where types_legal(root);
convert type<"i8"> to type<"i32">;
retype op<t.in | t.out>;
Pattern => replace op<high.const> {value = v: Attr}
  with op<low.const> {value = int_attr(signed(v), type<"i32">)};
Pattern with benefit(0) => replace op<high.f>(x: Value) with op<low.f>(x);
Pattern with benefit(0) => replace op<high.g>(x: Value) with op<low.g>(x);
Pattern Unrelated => replace op<low.nop>(x: Value) with x;
"""
MINUS_TWO = '%c = "high.const"() {value = -2 : i8} : () -> i8\n'
F = '%f = "high.f"(%c) : (i8) -> i8\n'
G = '%g = "high.g"(%c) : (i8) -> i8\n'
EDIT = """Pattern Edit {{
  let c = op<{0}.const> {{value = v: Attr}};
  let root = op<high.f>(c.0);
  where {1};
  rewrite root with {{
    set c {{value = int_attr(8, type_of(c.0))}};
    replace root with op<{2}>(c.0);
  }};
}}"""
with_or_without_definitions = pytest.mark.parametrize("ops", [DEFINED, ""])


def lowered(convert, rules, text):
    module = parse_ir(text)
    convert(module, parse_rules(rules))
    return {op.name: op for op in module.walk()}


def number(op, name="value"):
    return str(op.get_attr(name))


@both_drivers
@with_or_without_definitions
@pytest.mark.parametrize(
    ("producer", "seen"),
    [("", "-2 : i8"), ("high.const", "-2 : i8"), ("low.const", "-2 : i32")],
)
def test_the_name_chooses_the_form_of_a_constant(convert, ops, producer, seen):
    rule = f"Pattern => replace op<high.f>(op<{producer}> {{value = c: Attr}}) with op<low.imm> {{value = c}};"
    assert (
        number(lowered(convert, ops + LOWER + rule, MINUS_TWO + F)["low.imm"]) == seen
    )


@both_drivers
@pytest.mark.parametrize(("producer", "fuses"), [("low.f", True), ("", False)])
def test_a_target_op_is_seen_only_by_name(convert, producer, fuses):
    rule = f"Pattern => replace op<high.g>(op<{producer}>(x: Value)) with op<low.fused>(x);"
    found = lowered(convert, LOWER + rule, MINUS_TWO + F + G.replace("%c", "%f"))
    assert ("low.fused" in found) == fuses


@both_drivers
def test_a_target_op_may_share_the_dialect_of_the_root(convert):
    rules = """legal dialect toy; illegal op<toy.addr | toy.load>;
    convert type<"i8"> to type<"i32">;
    Pattern => replace op<toy.addr>(x: Value) with op<toy.lea>(x);
    Pattern => replace op<toy.load>(op<toy.lea>(_: ValueRange)) with op<toy.fused>;
    """
    text = """%x = "toy.in"() : () -> i1
    %a = "toy.addr"(%x) : (i1) -> i8
    %l = "toy.load"(%a) : (i8) -> i8"""
    assert "toy.fused" in lowered(convert, rules, text)


@both_drivers
@with_or_without_definitions
@pytest.mark.parametrize("dialect", ["high", "low"])
def test_an_edit_reaches_the_converted_constant(convert, ops, dialect):
    rules = ops + LOWER + EDIT.format(dialect, "has_one_use(c)", "low.h")
    found = lowered(convert, rules, MINUS_TWO + F)
    assert number(found["low.h"].operands[0].op) == "8 : i32"
    assert "high.const" not in found
    for text in (F + G, G + F):
        found = lowered(convert, rules, MINUS_TWO + text)
        assert "low.h" not in found
        assert number(found["low.g"].operands[0].op) == "-2 : i32"


@both_drivers
def test_an_edit_that_a_converted_user_would_miss_is_refused(convert):
    rules = LOWER + EDIT.format("high", "true", "low.h")
    with pytest.raises(RegraftError, match="would keep the old value"):
        lowered(convert, rules, MINUS_TWO + G + F)


def test_an_edit_of_a_constant_is_rolled_back():
    rules = LOWER + EDIT.format("high", "true", "high.stuck")
    found = lowered(apply_conversion, rules, MINUS_TWO + F)
    assert number(found["low.f"].operands[0].op) == "-2 : i32"
    assert "high.const" not in found


@both_drivers
def test_no_rule_reads_the_original_of_an_edited_constant(convert):
    rules = LOWER + EDIT.format("low", "true", "low.h")
    rules += "Pattern => replace op<high.g>(op<high.const>) with op<low.stale>;"
    found = lowered(convert, rules, MINUS_TWO + F + G)
    assert number(found["low.g"].operands[0].op) == "8 : i32"


@both_drivers
@pytest.mark.parametrize("type", ["i8", "i32"])
@pytest.mark.parametrize(
    ("before", "after", "alone"),
    [("", "", True), (G, "", False), ("", G, False)],
)
@pytest.mark.parametrize(
    "match",
    [
        "let p = op<low.f>; let root = op<high.h>(p.0); where has_one_use(p);",
        "let p = op<low.f>; let root = op<high.h>(p.0); where has_one_use(p.0);",
        "let root = op<high.h>(x: Value); where has_one_use(x);",
    ],
)
def test_uses_are_counted_through_casts(convert, type, before, after, alone, match):
    rules = f"""{LOWER}
    Pattern {{ {match} replace root with op<low.alone>; }}
    Pattern with benefit(0) => replace op<high.h> with op<low.shared>;"""
    text = f"""%x = "t.in"() : () -> i8
    %c = "high.f"(%x) : (i8) -> i8
    {before} "high.h"(%c) : (i8) -> () {after}"""
    found = lowered(convert, rules, text.replace("i8", type))
    assert ("low.alone" in found) == alone


@both_drivers
def test_a_cast_that_nothing_uses_is_no_use(convert):
    rules = f"""{LOWER}
    Pattern => replace op<high.two> with op<low.two>;
    Pattern => erase op<high.drop>;
    Pattern {{
      let p = op<low.two>;
      let root = op<high.f>(p.0);
      where is_unused(p.1);
      replace root with op<low.first>;
    }}"""
    text = """%c, %d = "high.two"() : () -> (i8, i8)
    "high.drop"(%d) : (i8) -> ()"""
    assert "low.first" in lowered(convert, rules, text + F)
    assert "low.first" not in lowered(convert, rules, text + F + G.replace("%c", "%d"))
