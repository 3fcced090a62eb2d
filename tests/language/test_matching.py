"""What rules match. A `Mark` rule leaves `hit` on each op that it accepts."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, parse_ir

PRELUDE = """
#include "std/arith.pdll"
Op t.groups(a: ValueRange, b?: Value, c: ValueRange) -> (first: Type, rest: TypeRange);
Op t.mode(a: Value) {mode: Attr = attr<"0 : i64">};
Constraint IsUsedBy(v: Value, tag: Attr) { op<t.user>(v) {tag = tag}; }
Constraint Negated(v: Value) -> Value => op<t.neg>(v).0;
Constraint IsWide(t: Type) => width(t) > 32;
Constraint Sides(o: Op) -> (left: Value, right: Value) {
  o is op<>(l: Value, r: Value);
  return (l, r);
}
Function Twice(n: Int) -> Int => 2 * n;
Function Half(n: Int) -> Int { where n % 2 == 0; let half = n / 2; return half; }
Constraint Odd(a: Attr) python [{ return a.value % 2 == 1 }];
Constraint First(o: Op) -> Value python [{ return o.operands[0] if o.operands else None }];
"""
VALUES = """
%x, %y = "t.args"() : () -> (i32, i32)
%w = "t.wide"() : () -> i64
%n = "t.neg"(%x) : (i32) -> i32
%c = "arith.constant"() <{value = 6 : i32}> : () -> i32
%s = "arith.addi"(%c, %x) : (i32, i32) -> i32
%d = "arith.subi"(%c, %x) : (i32, i32) -> i32
%g:3 = "t.groups"() {operandSegmentSizes = array<i32: 0, 0, 0>} : () -> (i32, i32, i32)
"t.user"(%y) {tag = 1} : (i32) -> ()
"""


def uses(*operands, name="t.a", attributes=""):
    types = ", ".join("i64" if operand == "%w" else "i32" for operand in operands)
    return f'"{name}"({", ".join(operands)}) {{{attributes}}} : ({types}) -> ()'


def segments(*sizes):
    return f"operandSegmentSizes = array<i32: {', '.join(map(str, sizes))}>"


def holding(*names):
    ops = " ".join(f'"{name}"() : () -> ()' for name in names)
    return f'"t.a"() ({{ {ops} }}) : () -> ()'


# The statements of a match, an op that it accepts, and one that it does not.
MATCHES = [
    ("let root = op<t.a>(v: Value, v);", uses("%x", "%x"), uses("%x", "%y")),
    ("let root = op<t.a>();", uses(), uses("%x")),
    ("let root = op<t.a | t.b>;", uses(name="t.b"), uses(name="t.c")),
    ("let root = op<> {k};", uses(attributes="k"), uses(attributes="k = 1")),
    ("let root = op<t.a> {t.k, not t.m};", uses(attributes="t.k"), uses(attributes="t.k, t.m")),
    ("let root = op<t.a> {not k};", uses(), uses(attributes="k")),
    ('let root = op<t.a> {k? = attr<"1">};', uses(), uses(attributes="k = 2")),
    ('let root = op<t.mode> {mode = attr<"0">};', uses("%x", name="t.mode"), uses("%x", name="t.mode", attributes="mode = 1")),
    ('let root = op<t.a> {k = _: Attr<type<"i8">>};', uses(attributes="k = 1 : i8"), uses(attributes="k")),
    ("let root = op<t.a>(v: Value, _: ValueRange, v);", uses("%x", "%y", "%y", "%x"), uses("%x")),
    ("let root = op<t.a>(_: Value<t: Type>, _: Value<t>);", uses("%x", "%y"), uses("%x", "%w")),
    ("let root = op<t.a>(op<t.args>);", uses("%x", "%y"), uses("%x")),
    ("let root = op<t.a>(op<t.args>.1);", uses("%y"), uses("%x")),
    ("let root = op<t.a>(op<t.groups>.rest);", uses("%g#1", "%g#2"), uses("%g#0", "%g#1")),
    ("let root = op<t.groups>(a: ValueRange, _: Value, a);", uses("%x", "%y", "%x", name="t.groups", attributes=segments(1, 1, 1)), uses("%x", "%x", name="t.groups", attributes=segments(1, 0, 1))),
    ("let root = op<t.groups>(_: ValueRange, _: ValueRange, _: ValueRange);", uses("%x", name="t.groups", attributes=segments(1, 0, 0)), uses("%x", name="t.groups", attributes=segments(2, 0, 0))),
    ("let root = op<t.a>(constant(c: Attr)); where signed(c) == 6;", uses("%c"), uses("%x")),
    ("let root = op<t.a>(op<arith.addi | arith.subi>(_: Value, constant(_: Attr)));", uses("%s"), uses("%d")),
    ("let root = op<t.a>(v: Value); op<t.user>(v);", uses("%y"), uses("%x")),
    ("let root = op<t.a>(v: Value) {k = k: Attr}; IsUsedBy(v, k);", uses("%y", attributes="k = 1"), uses("%y", attributes="k = 2")),
    ('let root = op<t.a>(v: Value); not IsUsedBy(v, attr<"1">);', uses("%x"), uses("%y")),
    ('let root = op<t.a>(v: Value); where is_block_argument(v) or IsUsedBy(v, attr<"1">);', uses("%y"), uses("%x")),
    ("let root = op<t.a>(v: Value, Negated(v));", uses("%x", "%n"), uses("%y", "%n")),
    ("let root = op<t.a>(Negated(_: Value));", uses("%n"), uses("%x")),
    ("let root = op<t.a>(_: Value<_: IsWide>);", uses("%w"), uses("%x")),
    ("let root = op<t.a>(_: Value<t: Type>); not IsWide(t);", uses("%x"), uses("%w")),
    ("let root = op<t.a>; let sides = Sides(root); sides.left != sides.1;", uses("%x", "%y"), uses("%x", "%x")),
    ("let root = op<t.a>(v: Value); Constraint Same(u: Value) => u == v; Same(operands(root)[-1]);", uses("%x"), uses()),
    ("let root = op<t.a>(v: Value, u: Value); Constraint Is(o: Value) => o == v; not Is(u);", uses("%x", "%y"), uses("%x", "%x")),
    ("let root = op<t.a>(_: Constraint(v: Value) { v is op<t.neg>; });", uses("%n"), uses("%x")),
    ("let root = op<t.a> {k = k: Attr}; where Twice(Half(signed(k))) < 9;", uses(attributes="k = 4"), uses(attributes="k = 3")),
    ("let root = op<t.a> {k = k: Attr}; Function Plus(n: Int) => n + signed(k); where Plus(1) == 5;", uses(attributes="k = 4"), uses(attributes="k = 3")),
    ("let root = op<t.a> {k = _: Odd};", uses(attributes="k = 3"), uses(attributes="k = 4")),
    ("let root = op<t.a> {k = k: Attr}; not Odd(k);", uses(attributes="k = 4"), uses(attributes="k = 3")),
    ("let root = op<t.a>; First(root) is op<t.neg>;", uses("%n"), uses()),
    ("let root = op<t.a>(vs: ValueRange); where all([width(type_of(v)) == 32 for v in vs]);", uses("%x", "%y"), uses("%x", "%w")),
    ("let root = op<t.a>(vs: ValueRange); where vs[1:] == vs[:-1];", uses("%x", "%x", "%x"), uses("%x", "%x", "%y")),
    ("let root = op<t.a> regions(r: Region); op<t.b> in r;", holding("t.c", "t.b"), holding("t.c")),
    ("let root = op<t.a> regions(r: Region); terminator(r) is op<t.b>;", holding("t.c", "t.b"), holding("t.b", "t.c")),
    ("let root = op<t.a> {k = k: Attr}; signed(k) in [1, 2];", uses(attributes="k = 2"), uses(attributes="k = 3")),
    ("let root = op<t.a>(v: Value); where v is op<t.neg>; where v in [v];", uses("%n"), uses("%x")),
    ("let root = op<t.a>; // An old line end.\r where is_unused(root) and has_attr(root, \"k\");", uses(attributes="k"), uses()),
    # What does not apply fails the rule, even under `not`, unless it is never reached.
    ("let root = op<t.a> {k = k: Attr}; where not (1 / signed(k) == 7);", uses(attributes="k = 1"), uses(attributes="k = 0")),
    ("let root = op<t.a> {k = k: Attr}; where not is_int_attr(k) or signed(k) > 0;", uses(attributes="k"), uses(attributes="k = 0")),
    ("let root = op<t.a> {k? = k: Attr}; where signed(k) == 1;", uses(attributes="k = 1"), uses()),
    ("let root = op<t.a> {k = k: Attr}; let unused = 1 / signed(k);", uses(attributes="k = 1"), uses(attributes="k = 0")),
    ("let root = op<t.a> {k = k: Attr}; where signed(k) / 2 == -3 and signed(k) % 2 == -1;", uses(attributes="k = -7"), uses(attributes="k = -5")),
]  # fmt: skip


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    """One compilation for all, since each takes a while."""
    from regraft.codegen import compile_text

    rules = "".join(
        f"Rules G{number} {{ Pattern Mark with commutative {{ {match} "
        "rewrite root with { set root {hit}; }; } }\n"
        for number, (match, _, _) in enumerate(MATCHES)
    )
    variables = {}
    exec(compile_text(PRELUDE + rules, on_warning=lambda _: None), variables)
    return variables["GROUPS"]


@pytest.mark.parametrize("number", range(len(MATCHES)), ids=[m[0] for m in MATCHES])
def test_a_match(groups, number):
    _, accepted, refused = MATCHES[number]
    module = parse_ir(f"{VALUES}{accepted}\n{refused}")
    apply_greedy(module, groups[f"G{number}"], cleanup=False)
    ops = module.regions[0].first.ops[-2:]
    assert [op.get_attr("hit") is not None for op in ops] == [True, False]


def test_guards_take_part_in_the_search_for_an_order(rewrites):
    rules = """
    Op t.add(a: Value, b: Value) -> (r: Type) with commutative;
    Pattern Pick with commutative {
      let root = op<t.add>(a: Value, b: Value);
      where has_attr(defining_op(a), "k");
      replace root with b;
    }"""
    marked = '%k = "t.k"() {k} : () -> i32\n'
    rewrites(
        rules,
        marked + '%0 = "t.add"(%x, %k) : (i32, i32) -> i32 "t.use"(%0) : (i32) -> ()',
        marked + '"t.use"(%x) : (i32) -> ()',
    )


def test_groups_have_only_their_own_rules_and_those_they_use(tmp_path):
    (tmp_path / "shared.pdll").write_text("Pattern Shared => erase op<t.s>;")
    text = """
    Pattern Top => erase op<t.a>;
    Rules A { #include "shared.pdll" Pattern Own => erase op<t.a>; use B; }
    Rules B { Pattern Own => erase op<t.b>; use A; }
    Rules C { #include "shared.pdll" for N in [t.a, t.b] { Pattern Row => erase op<N>; } }
    Rules D { Pattern => erase op<t.a>; Pattern => erase op<t.a>(); }
    """

    def names(group):
        return [r.name for r in parse_rules(text, group=group, include_dirs=[tmp_path])]

    assert names(None) == ["Top"]
    assert names("A") == ["Shared", "Own", "Own"]
    assert names("C") == ["Shared", "Row[t.a]", "Row[t.b]"]
    assert names("D") == ["EraseTA", "EraseTA2"]


@pytest.mark.parametrize("constraint", ["IsI8", "is_int_attr", 'Attr<type<"i8">>'])
def test_an_absent_optional_attribute_passes_its_constraints(rewrites, constraint):
    rules = f"""
    Constraint IsI8(a: Attr) => type_of(a) == type<"i8">;
    Pattern => erase op<t.a> {{k? = _: {constraint}}};"""
    kept = '"t.a"() {k = 1.0 : f32} : () -> ()'
    rewrites(rules, '"t.a"() : () -> () "t.a"() {k = 1 : i8} : () -> ()' + kept, kept)


def test_a_constraint_in_a_comprehension_gives_whether_it_holds(rewrites):
    rules = """
    Constraint IsC(v: Value) { v is op<t.c>; }
    Pattern { let r = op<t.a>(vs: ValueRange); where all([IsC(v) for v in vs]); erase r; }
    """
    kept = '%c = "t.c"() : () -> i32 "t.a"(%c, %y) : (i32, i32) -> ()'
    rewrites(rules, kept + '"t.a"(%c, %c) : (i32, i32) -> ()', kept)


@pytest.mark.parametrize(
    "search",
    ["op<t.c>(v: Value) in vs;", "let w: Value; w in vs; w is op<t.c>(v: Value);"],
)
def test_a_pattern_is_searched_for_in_a_range(rewrites, search):
    rules = f"""Pattern {{
      let r = op<t.a>(vs: ValueRange); {search} replace r with op<t.b>(v);
    }}"""
    kept = '%c = "t.c"(%z) : (i32) -> i32 "t.a"(%x) : (i32) -> ()'
    before = '"t.a"(%x, %c) : (i32, i32) -> ()'
    rewrites(rules, kept + before, kept + '"t.b"(%z) : (i32) -> ()')
