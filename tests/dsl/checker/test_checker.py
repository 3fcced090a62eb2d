"""Each fault gets one message, at the place that `@` marks."""

import pytest

from regraft.dsl import check
from regraft.runtime.support.diagnostics import Source

ARITH = '#include "std/arith.pdll"\n'
OP = "Op t.a(x: Value) {kind: Attr} -> (r: Type);\n"


def matching(statements):
    return (
        f"Pattern {{ let r = op<t.z>(x: Value) -> (t: Type); {statements} erase r; }}"
    )


def rewriting(statements):
    head = "Pattern { let r = op<t.z>(x: Value) -> (t: Type);"
    return f"{head} rewrite r with {{ {statements} }}; }}"


def steps(text):
    return f"""
    TransformOp t.drop(consumes target: Ops) with modifies_payload => erase target;
    TransformOp t.main(read: Ops, consumes mine: Ops) with modifies_payload {{ {text} }}"""


ERRORS = [
    ("Pattern => replace op<t.a> regions(b: Region) with @op<t.b> regions(b, b);", "a region moves into the op, so it can be given only once"),
    (rewriting("let @u: Type; op<t.b> {k = type_attr(u)};"), "nothing gives 'u' a value"),
    # Names.
    ("Pattern => replace op<t.a>(input: Value) with @inptu;", "undefined name 'inptu'; did you mean 'input'?"),
    (matching("let @x: Value = r.0;"), "'x' is already defined"),
    ("Constraint A(); Rewrite @A();", "'A' is already defined"),
    ("Pattern A => erase op<>; Pattern @A => erase op<>;", "'A' is already defined"),
    (matching("let v: @Vlaue = x;"), "unknown constraint 'Vlaue'; did you mean 'Value'?"),
    (matching("let @v;"), "cannot tell what 'v' is"),
    ("Pattern => erase op<@addi>;", "an op's name is 'dialect.op', but this is 'addi'"),
    ("Rules Lower {} use @Lowr;", "there is no group 'Lowr'; did you mean 'Lower'?"),
    ("Rules A {} Rules @A {}", "'A' is already defined"),
    ("for (A, B) in [(t.a, t.b), (@t.c)] {}", "a row of this table has 2 ops, but this has 1"),
    ('@#include "std/arth.pdll"', "cannot find 'std/arth.pdll'; did you mean 'std/arith.pdll'?"),
    ('@#include "rules.txt"', "an included file must end in '.pdll' or '.td'"),
    # Kinds.
    (matching("where @rank(x);"), "'rank' takes (Type), but this gives (Value)"),
    (matching("where @width(t);"), "expected 'Bool', but this is 'Int'"),
    (matching("where @t < t;"), "'<' cannot compare 'Type' with 'Type'"),
    (matching('let n = @1 + "a";'), "'+' does not apply to 'Int' and 'String'"),
    (matching('let a = @attr<"1 :: i8">;'), "this is not an MLIR attribute"),
    (matching('let a = @type<"tensor<4x">;'), "this is not an MLIR type"),
    ('Pattern => replace op<t.a> with @attr<"1">;', "'constant(...)' makes a value of it"),
    ("Pattern => replace op<t.a> with @();", "'erase' removes an op without one"),
    (OP + "Pattern => replace op<t.a>(x: Value) with @(x, x);", "the op has 1 result, but this gives 2"),
    # The shape of a rule.
    ("Pattern { @let r = op<t.a>; }", "a Pattern must end with 'replace', 'erase' or 'rewrite'"),
    ("Fold => @erase op<t.a>;", "a Fold must end with 'fold'"),
    ("Pattern { erase op<t.a>; @erase op<t.b>; }", "nothing can follow"),
    ("Pattern with @benifit(1) => erase op<>;", "unknown option 'benifit'; did you mean 'benefit'?"),
    ("Pattern with @benefit(65536) => erase op<>;", "from 0 to 65,535"),
    ("Pattern with recursion, @recursion => erase op<>;", "'recursion' is given twice"),
    ("Pattern => erase @parent(op<t.a>);", "the root must be a matched op"),
    (matching("@set r {k};"), "'set' cannot stand in a match"),
    (matching("let @v: Value;"), "nothing gives 'v' a value"),
    ("Pattern { let o = @op<t.b>; replace op<t.a> with o; }", "nothing connects this op to the root"),
    (matching("where true or x == @op<t.b>;"), "matching an op cannot depend on"),
    (matching("x is @constant(_: Attr);"), "no op with the 'constant' trait is known"),
    # Edits.
    (rewriting("erase r; op<t.b>(@r.0) -> ();"), "'r' is used after it is erased or replaced"),
    ("Rewrite Drop(o: Op) => erase o;" + rewriting("Drop(r); Drop(@r);"), "'r' is used after"),
    (rewriting("let @v: Value;"), "'v' has no value"),
    (rewriting("@x is op<t.b>;"), "'is' and 'in' belong in a match"),
    (OP + rewriting("@op<t.a>(x) -> (t);"), "'t.a' needs the attribute 'kind'"),
    (OP + rewriting("@op<t.a>(x, x) {kind} -> (t);"), "'t.a' has 1 operand group (x), but this gives 2"),
    (rewriting('@constant(attr<"1">);'), "the dialect 't' has no materializer"),
    ("Fold => fold op<t.a> to @op<t.b>;", "a fold builds no ops"),
    ("Fold { let r = op<t.a>; fold r to keep with { @erase r; }; }", "'erase' cannot stand in a fold"),
    ("Fold { let b = op<t.b>; fold op<t.a>(b) to keep with { @set b {k}; }; }", "a fold may only edit its root"),
    ("Materializer @t(v: Value) => op<t.c>;", "a Materializer takes (value: Attr, t: Type)"),
    # Blocks, loops and regions.
    ("Rewrite R(b: Region) { for _ in [1, 2] { @inline b; } }", "'b' is moved in a loop"),
    ("Rewrite R(b: Region) { if true { op<t.b> regions(b); } op<t.c> regions(@b); }", "'b' is used after its blocks are moved"),
    (rewriting("for _ in [1] { @break; }"), "there is no 'break'"),
    (matching("@if true { }"), "'if' cannot stand in a match"),
    ("Function F(ns: List<Int>) -> Int { @for n in ns { } return 1; }", "'for' cannot stand in a function"),
    (rewriting("if true { erase r; } op<t.b>(@r.0);"), "'r' is used after it is erased"),
    (rewriting("if true { let v = x; } op<t.b>(@v);"), "undefined name 'v'"),
    (rewriting("let v = x; @v = x;"), "'v' cannot change"),
    (rewriting("var v = x; v = @t;"), "expected 'Value', but this is 'Type'"),
    (rewriting("var v = op<t.b> -> (t); v = @x;"), "'v' holds an op"),
    (rewriting("var vs = @[];"), "cannot tell what 'vs' will hold"),
    (rewriting("var v = x; Rewrite Set() { @v = x; };"), "a helper cannot change 'v'"),
    (rewriting("for v in @x { }"), "expected a list or a range"),
    (rewriting("for @(a, b) in [1] { }"), "expected a tuple of 2 parts, but this is 'Int'"),
    (rewriting("let @(a, b, c) = split_block(r);"), "expected a tuple of 3 parts"),
    (rewriting("where true or is_unused(@op<t.b> -> (t));"), "building an op cannot depend on 'and'"),
    (rewriting("op<t.b> regions({ ^(@i: Value): });"), "an argument of a new block needs its type"),
    (rewriting("at end of @r { }"), "expected 'Block', but this is 'Op<t.z>'"),
    (matching("op<t.b>(x) regions(@{ });"), "only an op that is built takes a new region"),
    (matching("op<t.b>(x) {@..attributes(r)};"), "'..' only makes sense in a rewrite"),
    (matching("@split_block(r);"), "'split_block' edits, so it cannot stand in a match"),
    ("Rewrite R(b: Region) { @clone(b); }", "'clone' takes (Op) or"),
    (rewriting("".join(f"{'@' * (n == 18)}for i{n} in [1] {{" for n in range(19)) + "}" * 19), "nests more than 18 loops"),
    ("Rewrite R(n: Int) -> Int { if @n > 0 { return 1; } }", "one branch of this 'if' must always return"),
    ("Rewrite R(ns: List<Int>) { for n in ns { @return n; } }", "'return' can only end"),
    ("Rewrite @R(n: Int) { R(n); return n; }", "'R' calls itself, so it must declare its result"),
    ("Rewrite R(F: Rewrite(Int)) { F(@true); }", "expected 'Int', but this is 'Bool'"),
    ("Rewrite R(F: Rewrite(Int)) { }" + rewriting("R(@x);"), "expected 'Rewrite(Int)', but this is 'Value'"),
    ("Rewrite R(F: Rewrite(Int)) { }" + rewriting("R(@Rewrite() { });"), "but this takes 0 arguments"),
    ("Rewrite R(@F: Rewrite(Int));", "a native cannot take a helper"),
    ("Rewrite R(F: Rewrite()) { @R(Rewrite() { F(); }); }", "'R' passes itself a new helper at each call"),
    # Helpers.
    ("Function F(n: Int) => G(n); Function G(n: Int) -> Int => @F(n);", "'F' calls itself, so it must declare"),
    ("Constraint @C() -> Value { op<t.a>; }", "this Constraint must end by returning 'Value'"),
    ("Constraint C(v: Value) -> Value { return v; @op<t.a>; }", "nothing can follow 'return'"),
    ("Rewrite R();" + matching("@R();"), "the Rewrite 'R' cannot be called in a match"),
    ("Constraint C();" + rewriting("@C();"), "the Constraint 'C' cannot be called in a rewrite"),
    ("Constraint C(v: Value);" + matching("@C();"), "'C' takes 1 argument, but this gives 0"),
    ("Constraint C(v: Value) python [{\n  x = 1\n  @return x +\n}];", "this is not valid Python"),
    ("Constraint C(v: Value) => @nope; Pattern => erase op<t.a>(_: C);", "undefined name 'nope'"),
    # Conversions.
    ("legal dialect @t.a;", "a dialect's name has no '.'"),
    ("@illegal recursive op<t.a>;", "only 'legal' can be 'recursive'"),
    ("legal r: Op<t.a> where @r;", "expected 'Bool', but this is 'Op<t.a>'"),
    ("retype @op<t.a>(x: Value);", "'retype' takes only names"),
    ("retype @op<>;", "'retype' needs the names of the ops"),
    ('convert @attr<"1"> to ();', "expected a type or a value"),
    ("convert t: Type to @1;", "expected 'TypeRange', but this is 'Int'"),
    ("materialize @sauce(v: Value, t: Type) => v;", "expected 'source' or 'target'"),
    ("materialize @source(t: Type) => op<t.a>;", "'materialize' takes a Value or"),
    (matching("where len(@parts(x)) == 2;"), "a value can only be converted in a rewrite"),
    (rewriting("op<t.b>(@group(x, x)) -> ();"), "but this is 'group'"),
    # Transform ops.
    (steps("t.drop(mine); remark(@mine, \"gone\");"), "'mine' is used after it is consumed"),
    (steps("let alias = mine; erase alias; erase @mine;"), "'mine' is used after it is consumed"),
    (steps("@t.drop(read);"), "this consumes 'read', which 't.main' only reads"),
    (steps("for x in read { @erase x; }"), "this consumes 'read', which 't.main' only reads"),
    (steps("for x in read { @erase mine; }"), "'mine' is consumed in a loop"),
    (steps("for x in mine { erase x; } erase @mine;"), "'mine' is used after it is consumed"),
    (steps("for x in mine { parent(@mine); erase x; }"), "'mine' is used in a loop that consumes it"),
    (steps("try { erase mine; } else { erase mine; } erase @mine;"), "'mine' is used after it is consumed"),
    (steps("try {} else { erase mine; } where len(@mine) == 0;"), "'mine' is used after it is consumed"),
    ("TransformOp t.two(consumes a: Ops, consumes b: Ops);" + steps("t.two(mine, @mine);"), "used after it is consumed"),
    ("TransformOp t.a(consumes h: Ops) -> Ops { t.b(h); return @h; } TransformOp t.b(consumes h: Ops);", "used after it is consumed"),
    ("TransformOp t.a(consumes h: Ops) { @erase h; }", "'t.a' is not declared 'with modifies_payload'"),
    ('TransformOp t.a(h: Ops) { @annotate(h, "k"); }', "'annotate' edits the payload"),
    ("TransformOp t.a(h: Ops) { @apply default to h; }", "'apply' edits the payload"),
    ("TransformOp t.a(h: Ops) { @t.b(h); } TransformOp t.b(h: Ops) with modifies_payload;", "'t.b' edits the payload"),
    ("TransformOp t.a(h: Ops) { t.b(h); } TransformOp t.b(h: Ops) { @t.a(h); }", "'t.a' calls itself"),
    (steps("@t.drpo(mine);"), "there is no transform op 't.drpo'; did you mean 't.drop'?"),
    (steps("t.drop(@results(read));"), "expected 'Ops', but this is 'Values'"),
    ("TransformOp t.f(h: Ops<t.a>);" + steps("t.f(@find op<t.b> in read);"), "expected 'Ops<t.a>', but this is 'Ops<t.b>'"),
    (steps("@remark(read);"), "'remark' takes (Ops, String) or"),
    (steps("apply @Nothing to read;"), "there is no group 'Nothing'"),
    (steps("apply default to read with @driver(fast);"), "'driver' takes greedy or conversion or one_shot"),
    (steps("apply default to read with @mode(full);"), "'mode' is only for a conversion"),
    (steps("@replace read with mine;"), "this is not a step of a transform op"),
    ("TransformOp t.a(h: Ops) -> Ops @{ }", "'t.a' must end by returning Ops"),
    ("TransformOp t.a(@consumes n: Int);", "only a handle can be consumed"),
    ("TransformOp t.a(v: @Value);", "expected a handle, or something that an attribute can give"),
    ("TransformOp t.a(); TransformOp @t.a();", "'t.a' is already defined"),
    # Op definitions.
    ("Op t.a() with @pur;", "unknown option 'pur'; did you mean 'pure'?"),
    ("Op t.a(x: @Type);", "expected 'Value' or 'ValueRange'"),
    ("Op t.a(x: Value, @x: Value);", "'x' is already defined"),
    ("Op t.a(x: Value) -> (r: Type = type_of(@y));", "undefined name 'y'"),
    ("Op @t.c() -> (r: Type) with constant;", "a constant op has no operands"),
    ("Op t.a(x: Value); Op @t.a();", "'t.a' is defined again with different operands"),
]  # fmt: skip

WARNINGS = [
    (ARITH + "Pattern => erase op<@arith.mulii>;", "unknown op 'arith.mulii'; did you mean 'arith.muli'?"),
    (ARITH + "for A in [@arith.ad] { Pattern => erase op<A>; }", "unknown op 'arith.ad'"),
    (OP + "Pattern => erase op<t.a> {@kynd};", "'t.a' declares no attribute 'kynd'; did you mean 'kind'?"),
    ("Pattern with @commutative => erase op<t.a>(_: Value, _: Value);", "known to be commutative"),
]  # fmt: skip

# Valid PDLL that only C++ could run, if anything could.
CANNOT_RUN = [
    (rewriting("let b = @op<t.b>; for p in [r] { replace p with b; }"), "cannot tell the result types of 't.b'"),
    (rewriting("op<t.c>([@op<t.b> for _ in [1]]);"), "cannot tell the result types of 't.b'"),
    (rewriting("op<t.b>(@op<t.c>.0) -> ();"), "cannot tell the result types of 't.c'"),
    (OP + rewriting("@op<t.a>(x) {kind};"), "cannot tell the result types of 't.a'"),
    (matching("@op<t.b>;"), "nothing connects this op to the root"),
    (matching("@Constraint(v: Value) [{ return success(); }];(x);"), "an anonymous Constraint in C++ cannot run"),
]  # fmt: skip


def assert_reports(marked, severity, message, **options):
    source = Source(marked.replace("@", ""))
    (found,) = check(source, **options).diagnostics
    assert message in found.message
    assert found.severity == severity
    assert found.place[:3] == source.place(marked.index("@"))[:3]


@pytest.mark.parametrize(("text", "message"), ERRORS)
def test_an_error(text, message):
    assert_reports(text, "error", message)


@pytest.mark.parametrize(("text", "message"), WARNINGS)
def test_a_warning(text, message):
    assert_reports(text, "warning", message, to_run=True)


@pytest.mark.parametrize(("text", "message"), CANNOT_RUN)
def test_what_cannot_run_is_an_error_only_when_it_must(text, message):
    assert_reports(text, "warning", message)
    assert_reports(text, "error", message, to_run=True)


def messages(text, name="rules.pdll"):
    return [found.message for found in check(Source(text, name)).diagnostics]


def test_every_fault_of_a_rule_is_reported_and_none_twice():
    text = matching("let a = op<t.b>(one, v: Value); where two; op<t.c>(a, v);")
    assert [m.split(";")[0] for m in messages(text)] == [
        "undefined name 'one'",
        "undefined name 'two'",
    ]


def test_a_helper_that_does_not_parse_is_not_also_undefined():
    text = "Constraint C(v: Value) => 1 +;\nPattern => erase op<t.a>(_: C);"
    assert messages(text) == ["expected an expression, found ';'"]


def test_a_fault_inside_a_helper_names_the_call():
    text = 'Rewrite One() => constant(attr<"1">);\n' + rewriting("One();")
    (found,) = check(Source(text)).diagnostics
    assert (found.place.line, found.notes[-1].place.line) == (1, 2)
    assert found.notes[-1].message == "'One' is called here"


def test_users_names_shadow_built_in_ones():
    text = "Constraint rank(v: Value); Rewrite constant();"
    assert (
        messages(text + matching("rank(x); let width = t; let keep = x; let find = x;"))
        == []
    )


def test_users_names_shadow_those_of_the_library():
    text = """#include "std/simplify/identities.pdll"
    Function IntZero(n: Int) => n == 0;
    Pattern DropZero => erase op<t.a>;"""
    assert messages(text + matching("where IntZero(width(t));")) == []


def test_files_may_include_each_other(tmp_path):
    (tmp_path / "a.pdll").write_text('#include "b.pdll"\nPattern A => erase op<t.a>;')
    (tmp_path / "b.pdll").write_text('#include "a.pdll"\nPattern B => erase op<t.b>;')
    program = check(Source.read(tmp_path / "a.pdll"))
    assert [rule.name for rule in program.rules] == ["B", "A"]
    assert list(program.labels.values()) == ["a.pdll", "b.pdll"]


def test_includes_have_a_limit(tmp_path):
    for number in range(102):
        (tmp_path / f"{number}.pdll").write_text(f'#include "{number + 1}.pdll"')
    (found,) = messages('#include "0.pdll"', str(tmp_path / "main.pdll"))
    assert found == "includes nest more than 100 deep"


def doubling(declaration):
    return "".join(declaration.replace("@", str(n)).replace("#", str(n + 1)) for n in range(40))  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (doubling("Constraint C#() { C@(); C@(); }") + "Constraint C0() {}", "more than 4000 parts"),
        (doubling("Function F#(n: Int) => F@(n) + F@(n);") + "Function F0(n: Int) => n;", "more than 100,000 steps"),
        ("".join(f"Function F{n}() => F{n + 1}();" for n in range(600)) + "Function F600() => 1;", "nest more than 400 deep"),
        (ARITH + "Pattern with commutative => erase " + "op<arith.addi>(_: Value, " * 11 + "_: Value" + ")" * 11 + ";", "more than 1,024 commuted"),
        (doubling("TransformOp t.f#(h: Ops) { t.f@(h); t.f@(h); }") + "TransformOp t.f0(h: Ops);", "more than 100,000 steps"),
        ("".join(f"TransformOp t.f{n}() => t.f{n + 1}();" for n in range(300)) + "TransformOp t.f300();", "more than 100 deep"),
        (steps("try {" * 17 + "}" * 17), "steps nest more than 16 deep"),
        (matching("op<t.b>(x);" * 17), "searches for more than 16"),
        (doubling("for A@ in [t.a, t.b] {") + "}" * 40, "more than 100,000 declarations"),
    ],
    ids=lambda text: text[:24],
)  # fmt: skip
def test_a_limit(text, message):
    assert message in messages(text)[0]
