"""Looking around, and locations."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import Rewriter, functions as fn, parse_attribute, parse_ir
from regraft.runtime.rewrite.rules import Undefined
from tests.support.converting import both_drivers
from tests.support.rewriting import Program, rules, short

TEXT = """
func { ^(a b) x y = pair(a); loop(x) { ^(i) w = add(i y); inner { use(w b y) }; yield(w) };
  cond -> left right; ^left(c) l = low; br -> last; ^right jump -> last last; ^last ret(x) }
"""


def names(ops):
    return " ".join(map(short, ops))


def test_neighbours():
    p, rewriter = Program(TEXT), Rewriter(rules())
    body = p["loop"].regions[0]
    assert names(fn.value_users(p.x)) == "ret loop"
    assert names(fn.op_users(p["pair"])) == "ret loop use add"
    assert names(fn.ancestors(p["use"])) == "inner loop func builtin.module"
    assert names(fn.ops_directly_in(body)) == "add inner yield"
    for scope in (p["loop"], body, body.first):
        assert names(fn.nested_ops(scope)) == "add inner use yield"
    assert fn.captured_values(body) == fn.captured_values(p["loop"]) == [p.y, p.b]
    assert fn.predecessors(rewriter, p["ret"].parent) == [p.c.block, p["jump"].parent]
    assert (fn.owner_of(p.i), fn.owner_of(p.y)) == (p["loop"], p["pair"])
    assert (fn.number_of(p.b), fn.number_of(p.x)) == (1, 0)
    assert fn.next_op(p["pair"]) is fn.previous_op(p["cond"]) is p["loop"]
    with pytest.raises(Undefined):
        fn.next_op(p["yield"])


def test_dominance():
    p, rewriter = Program(TEXT), Rewriter(rules())
    ops = p["func"].walk()[1:]

    def below(value):
        return names(op for op in ops if fn.value_dominates(rewriter, value, op))

    assert below(p.a) == names(ops)
    assert below(p.x) == names(ops[1:])
    assert (below(p.w), below(p.c), below(p.l)) == ("inner use yield", "low br", "br")
    assert not fn.op_dominates(rewriter, p["loop"], p["add"])
    assert fn.block_dominates(rewriter, p.a.block, p["use"].parent)
    assert not fn.block_dominates(rewriter, p.c.block, p["ret"].parent)


@pytest.mark.parametrize(
    ("body", "pure"), [("add; yield", True), ("loop { use }", False)]
)
def test_purity_counts_regions(body, pure):
    assert fn.is_pure(Rewriter(rules()), Program(f"loop {{ {body} }}")["loop"]) is pure


def test_the_attributes_of_a_function():
    module = parse_ir(
        "func.func @f(%a: i8, %b: i8 {t.k}) -> (i8 {t.r}) { return %a : i8 }"
    )
    function = module.walk()[1]
    arguments = function.regions[0].first.arguments
    assert [str(fn.argument_attrs(a)) for a in arguments] == ["{}", "{t.k}"]
    assert str(fn.result_attrs(function, 0)) == "{t.r}"


def test_locations():
    a, b, unknown = map(parse_attribute, ['loc("a")', 'loc("b")', "loc(unknown)"])
    both = fn.fused_location([a, unknown, b])
    assert str(fn.fused_location([both, a])) == 'loc(fused["a", "b"])'
    call = fn.callsite_location(fn.named_location("n", a), b)
    assert str(call) == 'loc(callsite("n"("a") at "b"))'
    assert str(fn.location_of(Program("a")["a"])) == 'loc("input":1:1)'
    with pytest.raises(Undefined):
        fn.fused_location([parse_attribute("1")])


LOWER = """
convert type<"i16"> to type<"i32">;
legal dialect low, t;
Constraint HasEarly(x: Value) { op<low.early>(x); }
Constraint HasLate(x: Value) { op<high.late>(x); }
Pattern => replace op<high.source> with op<low.source>;
Pattern => replace op<high.early>(x: Value) with op<low.early>(x);
Pattern => replace op<high.late>(x: Value) with op<low.late>(x);
"""
USED_THRICE = """%0 = "high.source"() : () -> i16
%1 = "high.source"() : () -> i16
"high.early"(%0) : (i16) -> ()
"high.ask"(%0, %1) : (i16, i16) -> ()
"high.late"(%0) : (i16) -> ()"""


def lowered(convert, body):
    module = parse_ir(USED_THRICE)
    root = "let root = op<high.ask>(x: Value, y: Value);"
    fallback = f"Pattern with benefit(0) {{ {root} replace root with op<t.missed>; }}"
    convert(
        module,
        parse_rules(f"{LOWER}{fallback} Pattern with benefit(9) {{ {root} {body} }}"),
    )
    return module.walk()[1:]


@both_drivers
@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("op<low.early>(x); op<high.late>(x);", True),
        ("not HasEarly(x);", False),
        ("not HasLate(x);", False),
        ("not HasEarly(y);", True),
        ("where len(users(x)) == 3;", True),
        ('where any([name_of(p) == "low.early" for p in users(x)]);', True),
    ],
)
def test_a_conversion_shows_the_real_users(convert, test, holds):
    ops = lowered(convert, f"{test} replace root with op<t.held>;")
    assert ("t.held" in [op.name for op in ops]) is holds


@both_drivers
def test_replacing_some_uses_reaches_converted_users(convert):
    edit = 'replace x with y where name_of(user) == "low.early"; erase root;'
    first, second, early, late = lowered(convert, f"rewrite root with {{ {edit} }};")
    assert (early.operands[0].op, late.operands[0].op) == (second, first)
