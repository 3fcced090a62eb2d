"""`-x pdl`: mlir-opt does with the output what we do with the rules."""

import re
import subprocess

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy
from tests.support.random_pdll import (
    DEFINITIONS,
    read_payload,
    rules_and_payload,
    run_pdl,
)


@pytest.fixture
def export(workspace):
    def run(text, *options):
        return workspace.regraft("compile", "-", "-x", "pdl", *options, stdin=text)

    return run


@pytest.fixture
def compare(export, llvm, workspace, assert_same_ir):
    """Runs rules both ways, and gives how often each applied."""

    def run(text, payload):
        workspace.write({"ops.td": DEFINITIONS})
        status, patterns, err = export(text, "-I", llvm.include)
        assert (status, err) == (0, "")
        ours = read_payload(llvm, payload)
        result = apply_greedy(ours, parse_rules(text, include_dirs=[llvm.include]))
        assert_same_ir(ours, run_pdl(llvm, patterns, payload))
        return result.applied

    return run


@pytest.mark.parametrize("seed", range(8))
def test_random_rules_with_ties(seed, compare):
    assert len(compare(*rules_and_payload(seed, lambda number: number % 2))) >= 3


PAYLOAD = """
%a = "t.a"() {n = 1 : i8} : () -> i32
%b:2 = "t.b"(%a) : (i32) -> (i32, f32)
%c = "t.c"(%a, %b#0) {n = 2 : i16} : (i32, i32) -> i32
%d = "t.c"(%b#1, %b#1) {n = 2 : i64} : (f32, f32) -> f32
%s:3 = "test.attr_sized_results"() <{resultSegmentSizes = array<i32: 2, 0, 1, 0>}> : () -> (i32, i32, i32)
"t.group"(%s#0, %s#1) : (i32, i32) -> ()
"t.one"(%s#2) : (i32) -> ()
"t.sink"(%c, %d) : (i32, f32) -> ()
"""
SAME = "Op t.same(xs: ValueRange) -> (r: Type) with same_type;\n"
RULES = {
    "ties": """
        Pattern Small => replace op<t.c> with op<t.small>;
        Pattern Large => replace op<t.c>(op<t.a>.0, _: Value) with op<t.large>;
        Pattern Later => replace op<t.c> with op<t.later>;
    """,
    "wildcard": """
        Pattern Any => replace op<> {n = attr<"2 : i16">} with op<t.any>;
        Pattern Named => replace op<t.c> with op<t.named>;
    """,
    "large benefits": """
        Pattern Low with benefit(40000) => replace op<t.c> with op<t.low>;
        Pattern High with benefit(65535) => replace op<t.c> with op<t.high>;
    """,
    "table": """
        for (From, To) in [(t.a, u.a), (t.b, u.b)] {
          Pattern Lower => replace op<From>(xs: ValueRange) with op<To>(xs);
        }
    """,
    "used group": "Rules G { Pattern => erase op<t.sink>; } use G;",
    "user that the rewrite ignores": """
        Pattern { let root = op<t.c>(x: Value, _: Value); op<t.b>(x); replace root with x; }
    """,
    "another number of results": """
        Pattern => replace op<t.b>(x: Value) with x;
        Pattern => replace op<t.c>(x: Value, _: Value) with x;
    """,
    "type of an operand": SAME
    + "Pattern => replace op<t.c>(x: Value, y: Value) with op<t.d>(op<t.same>(y, x));",
    "type of a range's first": SAME
    + "Pattern => replace op<t.c>(xs: ValueRange) with op<t.same>(xs);",
    "type of a result": SAME
    + """
        Pattern { let b = op<t.b>; replace op<t.c>(b.1, _: Value) with op<t.same>(b.1); }
    """,
    "type of an attribute": """
        #include "mlir/Dialect/Arith/IR/ArithOps.td"
        Pattern => replace op<t.c>(op<t.a>.0, _: Value) {n = n: Attr} with op<t.d>(op<arith.constant> {value = n});
    """,
    **{f"types that MLIR infers, with {include}": f"""
            #include "{include}"
            Rewrite Less(x: Value, y: Value) -> Op => op<arith.cmpi>(x, y) {{predicate = attr<"2 : i64">}};
            Pattern => replace op<t.c>(x: Value<type<"i32">>, y: Value) with op<t.d>(Less(x, y));
        """ for include in ("mlir/Dialect/Arith/IR/ArithOps.td", "std/arith.pdll")},
    "constrained types": """
        #include "ops.td"
        Pattern => replace op<t.c>(x: Value<_: I32>, _: Value) {n = _: Attr<type<"i16">>} with x;
    """,
    "tuples as ranges": """
        Rewrite Both(xs: ValueRange) -> Op => op<t.both>(xs, xs);
        Pattern => replace op<t.c>(x: Value, ys: ValueRange) with Both((ys, x));
    """,
    "result groups": """
        #include "sized.td"
        Pattern { let s = op<test.attr_sized_results>; erase op<t.group>(s.a); }
        Pattern { let s = op<test.attr_sized_results>; erase op<t.one>(s.c); }
    """,
}
SIZED = """
include "ops.td"
def Results : Op<Test_Dialect, "attr_sized_results", [AttrSizedResultSegments]> {
  let results = (outs Variadic<I32>:$a, Variadic<I32>:$b, I32:$c, Variadic<I32>:$d);
}
"""


@pytest.mark.parametrize("name", RULES)
def test_same_result(name, compare, workspace):
    workspace.write({"sized.td": SIZED})
    applied = compare(RULES[name], PAYLOAD)
    assert len(applied) >= (2 if name in ("ties", "table", "result groups") else 1)


def test_natives_call_those_of_mlir(export, llvm):
    """The test pass registers these functions."""
    status, patterns, _ = export("""
        Constraint single_entity_constraint(root: Op);
        Constraint op_constr_return_attr(root: Op) -> Attr;
        Rewrite type_creator() -> Type;
        Pattern {
          let root = op<test.success_op>;
          let found = op_constr_return_attr(root);
          replace root with op<t.held> {found = found};
        }
        Pattern {
          let root = op<> {k};
          not single_entity_constraint(root);
          rewrite root with { op<t.negated> -> (type_creator()); erase root; };
        }
    """)
    assert status == 0
    assert (
        '"single_entity_constraint"(%root : !pdl.operation) {isNegated = true}'
        in patterns
    )
    payload = "\n".join(
        f'"{name}"() {{k}} : () -> ()'
        for name in ("test.success_op", "t.other", "test.op")
    )
    _, *ops = run_pdl(llvm, patterns, payload).walk()
    assert [op.name for op in ops] == ["t.held", "t.negated", "test.op"]


def test_ods_constraints_are_natives_of_their_names(export, llvm, workspace):
    workspace.write({"ops.td": DEFINITIONS})
    text = """#include "ops.td"
        Pattern { let root = op<t.a> {k = _: F32Attr} -> (t: AnyInteger); not I32(t); erase root; }
    """
    patterns = llvm.opt(export(text, "-I", llvm.include).out)
    calls = re.findall(r'apply_native_constraint "(\w+)".*\)( \{isNegated)?', patterns)
    assert [(name, bool(negated)) for name, negated in calls] == [
        ("F32Attr", False),
        ("AnyInteger", False),
        ("I32", True),
    ]


def test_benefits_stay_as_written_unless_they_tie(export):
    text = "".join(
        f"Pattern {name} with benefit(3) => erase op<{root}>;"
        for name, root in [("A", "t.a"), ("B", "t.b"), ("C", "t.a")]
    )
    found = re.findall(r"@(\w+) : benefit\((\d+)\)", export(text).out)
    assert found == [("A", "4"), ("B", "3"), ("C", "3")]


@pytest.mark.parametrize(
    ("rule", "at", "construct"),
    [
        ("Pattern { let r = op<t.a>(x: Value); where has_one_use(x); erase r; }", "has_one_use", "the function 'has_one_use'"),
        ("Pattern { let r = op<t.a> -> (_: [Type, is_float]); erase r; }", "is_float", "the function 'is_float'"),
        ("Pattern { let r = op<t.a>(x: Value, y: Value); where x != y; erase r; }", "x !=", "the operator '!='"),
        ("Pattern { let r = op<t.a>(x: Value); rewrite r with { where is_unused(x); erase r; }; }", "is_unused", "the function 'is_unused'"),
        ("Function F(t: Type) -> Bool => is_float(t); Pattern => erase op<t.a> -> (_: F);", "F);", "calling 'F' in an expression"),
        ("Pattern => replace op<t.a> -> (t: Type) with op<t.b> {k = int_attr(1, t)};", "op<t.b>", "the function 'int_attr'"),
        ("Pattern => erase op<t.a | t.b>;", "op<", "a choice of ops"),
        ("Pattern => erase op<t.a> {not k};", "op<", "'not' on an attribute"),
        ("Pattern => erase op<t.a> {k? = k: Attr};", "op<", "an optional attribute"),
        ("Pattern => erase op<t.a> regions(_: Region);", "op<", "'regions'"),
        ("Pattern with commutative => erase op<arith.addi>(_: Value, _: Value);", "op<", "'commutative'"),
        ("Pattern => erase op<t.a>(constant(_: Attr));", "constant", "'constant'"),
        ('Pattern => replace op<arith.addi> with constant(attr<"1 : i32">);', "constant", "'constant'"),
        ("Pattern { let r = op<t.a>(x: Value); x is op<t.b>; erase r; }", "op<t.b>", "'is'"),
        ("Pattern { let r = op<t.a>; rewrite r with { set r {k}; }; }", "set", "'set'"),
        ("Pattern => replace op<t.a> -> (t: Type) with op<arith.addi>(op<t.b> -> (t), op<t.b> -> (t)) -> (element_type(t));", "op<arith", "the function 'element_type'"),
        ("Op t.e(x: Value) -> (r: Type = element_type(type_of(x))); Pattern => replace op<t.a>(x: Value) with op<t.e>(x);", "op<t.e>", "the function 'element_type'"),
        ("Pattern { let r = op<t.a> -> (t: Type); rewrite r with { let e = element_type(t); erase r; }; }", "element_type", "the function 'element_type'"),
        ("Fold => fold op<t.a>(x: Value) to x;", "Fold", "a Fold"),
        ("illegal dialect t;", "illegal", "a legality rule"),
        ("Rules G { Pattern => erase op<t.a>; }", "Pattern", "the separate group 'G'"),
        ("Constraint C(o: Op) python [{ return True }]; Pattern => erase _: C;", "C;", "the python block of 'C'"),
        ("Op t.a(xs: ValueRange, y: Value); Pattern => erase op<t.a>(_: ValueRange, _: Value);", "op<", "a range that is not last"),
        ("Op t.r() regions(body); Pattern => replace op<t.a> -> () with op<t.r>;", "op<t.r>", "building an op that has regions"),
    ],
)  # fmt: skip
def test_what_pdl_lacks_is_named(export, rule, at, construct):
    status, out, err = export(f'#include "std/arith.pdll"\n{rule}')
    assert (status, out) == (1, "")
    assert f"<stdin>:2:{rule.index(at) + 1}: error: {construct} has no PDL form" in err


@pytest.mark.parametrize(
    ("marked", "construct"),
    [
        ("$if is_unused(r) { erase r; }", "'if'"),
        ("replace r with ($x if is_unused(x) else op<t.b> -> (t));", "'if'"),
        ("$for v in xs { op<t.b>(v); }", "'for'"),
        ("$var v = x; replace r with v;", "'var'"),
        ("op<t.b>($[op<t.c>(v) -> (t) for v in xs]);", "a list that builds ops"),
        ("$after r { op<t.b>; }", "building anywhere but before the root"),
        ("$op<t.b> regions({ ^(a: Value<t>): op<t.c>(a); });", "building an op that has regions"),
        ("replace r with $op<t.b> {..k};", "'..' among attributes"),
        ("$set r {..k};", "'..' among attributes"),
        ("$replace x with r.0 except r;", "replacing a value, and not its op,"),
        ("$clone(r);", "'clone(r)'"),
        ("$Rewrite Down(n: Int) { if n > 0 { Down(n - 1); } }; Down(2);", "a helper that calls itself"),
        ("let b = op<t.b> -> (t); where $Holds(b.0);", "a test that follows an edit"),
        ("let b = op<t.b> -> (t); let a = $Read(b.0); op<t.c> {k = a};", "calling the native 'Read' in an expression"),
        ("let b = op<t.b> -> (t); let n = $1 / len(operands(b));", "the function 'operands'"),
    ],
)  # fmt: skip
def test_a_rewrite_that_is_no_straight_list_of_edits(export, marked, construct):
    status, out, err = export(
        "Constraint Holds(v: Value); Constraint Read(v: Value) -> Attr;\n"
        "Pattern { let r = op<t.a>(x: Value, xs: ValueRange) {k = k: Attr} -> (t: Type);\n"
        f"rewrite r with {{\n{marked.replace('$', '')}\n}}; }}"
    )
    assert (status, out) == (1, "")
    assert f":4:{marked.index('$') + 1}: error: {construct} has no PDL form" in err


def test_a_late_call_may_fail_the_rule_even_if_its_value_is_unused(export):
    status, _, err = export("""Constraint Read(v: Value) -> Attr;
        Pattern => rewrite op<t.a> -> (t: Type) with { Read(op<t.b> -> (t)); };""")
    assert status == 1
    assert "has no PDL form" in err


def test_each_faulty_rule_is_reported_once(export):
    text = "for (A) in [(t.a), (t.b)] { Pattern => erase op<A> {not k}; }\nillegal dialect t;"
    assert export(text).err.count("error: ") == 2


def test_a_range_in_the_middle_of_an_unknown_op_is_a_warning(export):
    status, _, err = export("Pattern => erase op<t.a>(_: ValueRange, _: Value);")
    assert status == 0
    assert err.startswith("<stdin>:1:18: warning: in PDL, a range that is not last")


def test_all_that_mlir_pdll_compiles_is_valid_pdl(shared, llvm, export):
    outputs = []
    for path in sorted((shared / "corpus/pdll").rglob("*.pdll")):
        folders = ["-I", path.parent, "-I", llvm.include]
        for chunk in re.split(r"(?m)^// -----$", path.read_text()):
            command = [llvm.tool("mlir-pdll"), "-x", "mlir", *folders]
            done = subprocess.run(command, input=chunk, capture_output=True, text=True)
            if done.returncode == 0 and "error" not in done.stderr:
                status, out, err = export(chunk, *folders)
                assert status == 0, err
                outputs.append(out)
    assert len(outputs) > 50
    llvm.opt("// -----\n".join(outputs), "--split-input-file")
