"""What the rules of a conversion mean, under both drivers."""

import pytest

from regraft import runtime
from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, parse_ir, verify

RULES = """
illegal dialect high;
legal dialect low;
retype op<t.in | t.out>;
convert type<"index"> to type<"i64">;
convert type<"i64"> to type<"i32">;
convert type<"none"> to ();
convert c: Type where is_complex(c) to (element_type(c), element_type(c));
"""


@pytest.fixture(params=["apply_conversion", "apply_one_shot"])
def convert(request):
    def run(rules, text):
        module = parse_ir(text)
        getattr(runtime, request.param)(module, parse_rules(rules))
        verify(module)
        return module

    return run


def program(name, *types, attributes="", results=None):
    """An op that takes values of `types`, and whose results of those types are used."""
    results = types if results is None else results

    def side(variable, kinds):
        values = ", ".join(f"%{variable}#{index}" for index in range(len(kinds)))
        head = f"%{variable}:{len(kinds)} = " if kinds else ""
        return head, values, ", ".join(kinds)

    (a, ins, in_types), (b, outs, out_types) = side("a", types), side("b", results)
    return f"""
    {a}"t.in"() : () -> ({in_types})
    {b}"{name}"({ins}) {{{attributes}}} : ({in_types}) -> ({out_types})
    "t.out"({outs}) : ({out_types}) -> ()"""


@pytest.mark.parametrize(
    "pattern",
    [
        "replace op<high.a>(vs: ValueRange) with op<low.a>(vs)",
        "replace op<high.a>(vs: ValueRange) -> (ts: TypeRange) with op<low.a>(vs) -> (ts)",
        "replace op<high.a>(v: Value) -> (t: Type) with op<low.a>(v) -> (t)",
        "replace op<high.a>(v: Value) with op<low.a>(v) -> (type_of(v))",
        "replace op<high.a>(v: Value<t: Type>) with op<low.a>(parts(v)) -> (parts(t))",
        "replace root: Op<high.a> with op<low.a>(operands(root))",
        "replace op<high.a>(vs: ValueRange<ts: TypeRange>) with op<low.a>(convertValues(vs)) -> (convertTypes(ts))",
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [("index", ["i64"]), ("f32", ["f32"]), ("complex<f16>", ["f16", "f16"]), ("none", [])],
)  # fmt: skip
def test_matched_values_and_types_are_converted_once(
    convert, assert_same_ir, pattern, before, after
):
    # Only a type that nothing converts further can be legal.
    rules = RULES.replace("retype", "legal" if after == ["i64"] else "retype")
    module = convert(f"{rules} Pattern => {pattern};", program("high.a", before))
    (built,) = (op for op in module.walk() if op.name == "low.a")
    assert [str(value.type) for value in (*built.operands, *built.results)] == after * 2
    if after != ["i64"]:
        assert_same_ir(module, program("low.a", *after))


def test_the_match_sees_original_types_and_the_rewrite_converted_ones(
    convert, assert_same_ir
):
    rules = f"""{RULES}
    Pattern {{
      let root = op<high.a>(v: Value<t: Type>);
      where width(t) == 64;
      replace root with op<low.a>(v)
        {{now = int_attr(width(t), t), was = type_attr(original(t))}};
    }}"""
    module = convert(rules, program("high.a", "i64"))
    attributes = "now = 32 : i32, was = i64"
    assert_same_ir(module, program("low.a", "i32", attributes=attributes))


def test_an_original_value_is_not_converted(convert):
    rules = f"{RULES} Pattern => replace op<high.a>(v: Value) with op<low.a>(original(v), v);"
    module = convert(rules, program("high.a", "i64"))
    (built,) = (op for op in module.walk() if op.name == "low.a")
    assert [str(value.type) for value in built.operands] == ["i64", "i32"]


def test_a_defined_operand_takes_only_a_value_that_stays_one(convert, assert_same_ir):
    rules = f"""{RULES}
    Op low.a(x: Value) -> (r: Type) with same_type;
    Pattern => replace op<high.a>(v: Value) with op<low.a>(v);"""
    assert_same_ir(convert(rules, program("high.a", "i64")), program("low.a", "i32"))
    with pytest.raises(RegraftError, match="v converts to one value"):
        convert(rules, program("high.a", "complex<f32>"))


@pytest.mark.parametrize(
    "replacement", ["(group(parts(z)[1], parts(z)[0]), n)", "(reversed, n)"]
)
def test_groups_replace_single_results(convert, assert_same_ir, replacement):
    rules = f"""{RULES}
    Pattern {{
      let root = op<high.a>(z: Value, n: Value);
      rewrite root with {{
        let reversed = (parts(z)[1], parts(z)[0]);
        replace root with {replacement.replace("reversed", "reversed.0, reversed.1")};
      }};
    }}"""
    assert_same_ir(
        convert(rules, program("high.a", "complex<f32>", "i64")),
        '%a:3 = "t.in"() : () -> (f32, f32, i32)'
        '"t.out"(%a#1, %a#0, %a#2) : (f32, f32, i32) -> ()',
    )


def test_a_match_sees_converted_producers_through_casts(convert, assert_same_ir):
    rules = f"""{RULES}
    Pattern => replace op<high.a>(v: Value) with op<low.a>(v);
    Pattern => replace op<high.b>(op<low.a>(v: Value), v) with op<low.fused>(v);"""
    module = convert(
        rules,
        """%0 = "t.in"() : () -> i64
        %1 = "high.a"(%0) : (i64) -> i64
        %2 = "high.b"(%1, %0) : (i64, i64) -> i64""",
    )
    assert_same_ir(
        module,
        """%0 = "t.in"() : () -> i32
        %1 = "low.a"(%0) : (i32) -> i32
        %2 = "low.fused"(%0) : (i32) -> i32""",
    )


def test_a_moved_region_has_its_arguments_converted(convert, assert_same_ir):
    rules = f"{RULES} Pattern => replace op<high.a> regions(r: Region) with op<low.a> regions(r);"
    text = '"high.a"() ({ ^a(%v: i64): "t.out"(%v) : (i64) -> () }) : () -> ()'
    lowered = text.replace("high", "low").replace("i64", "i32")
    assert_same_ir(convert(rules, text), lowered)


def test_a_conversion_may_look_at_the_value(convert, assert_same_ir):
    rules = """
    retype op<t.in | t.out>;
    convert v: Value<type<"i64">> where has_attr(defining_op(v), "small") to type<"i8">;"""
    text = """%0 = "t.in"() {small} : () -> SMALL
    %1 = "t.in"() : () -> i64
    "t.out"(%0, %1) : (SMALL, i64) -> ()"""
    module = convert(rules, text.replace("SMALL", "i64"))
    assert_same_ir(module, text.replace("SMALL", "i8"))


def test_materializations_replace_the_casts(convert, assert_same_ir):
    rules = """
    illegal dialect high;
    legal dialect low;
    convert type<"i64"> to type<"i32">;
    materialize target(v: Value, t: Type) { where width(t) == 8; return op<low.never>(v); }
    materialize target(v: Value, t: Type) => op<low.narrow>(v);
    materialize source(vs: ValueRange, ts: TypeRange) => op<low.widen>(vs) -> (ts);
    Pattern => replace op<high.a>(v: Value) with op<low.a>(v);"""
    assert_same_ir(
        convert(rules, program("high.a", "i64")),
        """%0 = "t.in"() : () -> i64
        %1 = "low.narrow"(%0) : (i64) -> i32
        %2 = "low.a"(%1) : (i32) -> i32
        %3 = "low.widen"(%2) : (i32) -> i64
        "t.out"(%3) : (i64) -> ()""",
    )


@pytest.mark.parametrize(
    ("rule", "stays"),
    [
        ("legal op<t.a> {n = k: Attr} where signed(k) == 1;", ["n = 1"]),
        ("illegal op<t.a> {n = k: Attr} where signed(k) == 1;", ["n = 2", ""]),
        ('legal dialect t where has_attr(root, "n");', ["n = 1", "n = 2", "n"]),
        ("illegal op<>; legal dialect t, u;", ["n = 1", "n = 2", "n", ""]),
        ("illegal op<t.a>; legal dialect t;", []),
    ],
)
def test_legality(convert, rule, stays):
    rules = f"{rule} legal op<low.a | builtin.module>; Pattern => replace op<t.a> with op<low.a>;"
    attributes = ["n = 1", "n = 2", "n", ""]
    module = convert(
        rules, "".join(f'"t.a"() {{{a}}} : () -> ()\n' for a in attributes)
    )
    ops = zip(module.regions[0].first.ops, attributes, strict=True)
    assert [written for op, written in ops if op.name == "t.a"] == stays


@pytest.mark.parametrize(
    "rewrite",
    [
        "op<low.a>(v) -> (t)",
        "op<low.a>(v) -> (convertType(t))",
        "op<low.a>(v) -> (parts(t))",
        "op<low.a>(v) -> (named)",
    ],
)
def test_a_matched_type_is_converted_once_along_a_chain_of_patterns(
    convert, assert_same_ir, rewrite
):
    rules = f"""{RULES}
    Pattern => replace op<high.a>(v: Value<t: Type>) with op<high.b>(op<high.b>(v) -> (t));
    Pattern {{
      let root = op<high.b>(v: Value) -> (t: Type);
      let named = type_of(root.0);
      replace root with {rewrite};
    }}"""
    assert_same_ir(
        convert(rules, program("high.a", "index")),
        """%0 = "t.in"() : () -> i64
        %1 = "low.a"(%0) : (i64) -> i64
        %2 = "low.a"(%1) : (i64) -> i64
        "t.out"(%2) : (i64) -> ()""",
    )


def test_a_matched_type_becomes_what_its_value_does(convert, assert_same_ir):
    rules = """illegal dialect high; legal dialect low; retype op<t.out>;
    convert v: Value where has_attr(defining_op(v), "small") to type<"i8">;
    Pattern => replace op<high.a>(v: Value<t: Type>) -> (t) with op<low.a>(v) -> (t);"""
    module = convert(rules, program("high.a", "i64", attributes="small"))
    assert_same_ir(module, program("low.a", "i64", results=["i8"]))


def test_a_converted_value_is_cast_for_an_inlined_block(convert):
    rules = """illegal dialect high; convert type<"index"> to type<"i64">;
    Pattern {
      let root = op<high.a>(v: Value) regions(body: Region);
      rewrite root with { inline body before root with parts(v); erase root; };
    }"""
    text = """%0 = "t.in"() : () -> index
    "high.a"(%0) ({ ^a(%v: index): "t.out"(%v) : (index) -> () }) : (index) -> ()"""
    source, user = convert(rules, text).regions[0].first.ops
    assert user.operands == [*source.results]


def test_a_conversion_that_asks_for_itself_is_refused(convert):
    rules = "retype op<t.in>; convert t: Type to convertType(t);"
    with pytest.raises(RegraftError, match="to convert i8, it converts i8"):
        convert(rules, '%0 = "t.in"() : () -> i8')


def test_a_rule_may_convert_the_types_inside_a_type(convert, assert_same_ir):
    rules = f"""{RULES} retype op<t.call>;
    convert f: Type to function_type(parts(input_types(f)), parts(result_types(f)));"""
    module = convert(rules, program("t.call", "(complex<f32>, none) -> f16", "f16"))
    assert_same_ir(module, program("t.call", "(f32, f32) -> f16", "f16"))


def test_a_var_holds_a_value_as_it_is_until_an_op_takes_it(convert):
    pattern = """Pattern {
      let root = op<high.a>(x: Value);
      rewrite root with {
        var v: Value = op<low.zero> -> (type<"f32">);
        v = x;
        where v == x;
        replace root with op<low.a>(v) -> (type_of(v));
      };
    }"""
    module = convert(RULES + pattern, program("high.a", "complex<f32>"))
    (built,) = [op for op in module.walk() if op.name == "low.a"]
    assert len(built.operands) == len(built.results) == 2
