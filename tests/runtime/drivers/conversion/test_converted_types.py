import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Legality,
    Listener,
    Materialization,
    Pattern,
    RegraftError,
    Retype,
    RuleSet,
    TypeConversion,
    apply_conversion,
    apply_greedy,
    apply_one_shot,
    parse_ir,
    parse_type,
)
from tests.support.converting import both_drivers, converted, function, printed

CAST = '"builtin.unrealized_conversion_cast"'
LEGALITY = RuleSet(
    [Legality(dialects=["high"], legal=False), Legality(dialects=["low"])]
)
all_drivers = pytest.mark.parametrize(
    "convert", [apply_conversion, apply_one_shot, apply_greedy]
)


def conversion(**table):
    class Table(TypeConversion):
        def convert(self, type, rewriter):
            names = table.get(str(type))
            return None if names is None else [parse_type(n) for n in names.split()]

    return Table


class Lower(Pattern):
    roots = ("high.a",)

    def match_and_rewrite(self, root, rewriter):
        rewriter.replace_with_new(root, "low.a", rewriter.parts(root.operands))
        return True


def group(*members):
    return RuleSet([LEGALITY, Lower, *members])


SPLIT = conversion(i64="i32 i32", i1="")


@all_drivers
def test_retype_keeps_attributes_and_segments_with_their_values(convert):
    before = """
    "func.func"() <{arg_attrs = [{t.a}, {t.b}, {t.c}], function_type = (i64, i1, i8) -> (i1, i64), res_attrs = [{t.d}, {t.e}], sym_name = "f"}> ({
    ^entry(%x: i64, %gone: i1, %k: i8):
      %r:2 = "t.groups"(%x, %gone, %k) <{operandSegmentSizes = array<i32: 1, 1, 1>, resultSegmentSizes = array<i32: 1, 1>}> : (i64, i1, i8) -> (i1, i64)
      "cf.switch"(%k, %x, %r#0, %r#1)[^a, ^b, ^a] <{case_operand_segments = array<i32: 1, 1>, operandSegmentSizes = array<i32: 1, 1, 2>}> : (i8, i64, i1, i64) -> ()
    ^a(%y: i64):
      "func.return"(%gone, %y) : (i1, i64) -> ()
    ^b(%z: i1):
      "func.return"(%z, %x) : (i1, i64) -> ()
    }) : () -> ()"""
    after = """
    "func.func"() <{arg_attrs = [{t.a}, {t.a}, {t.c}], function_type = (i32, i32, i8) -> (i32, i32), res_attrs = [{t.e}, {t.e}], sym_name = "f"}> ({
    ^entry(%x0: i32, %x1: i32, %k: i8):
      %r:2 = "t.groups"(%x0, %x1, %k) <{operandSegmentSizes = array<i32: 2, 0, 1>, resultSegmentSizes = array<i32: 0, 2>}> : (i32, i32, i8) -> (i32, i32)
      "cf.switch"(%k, %x0, %x1, %r#0, %r#1)[^a, ^b, ^a] <{case_operand_segments = array<i32: 0, 2>, operandSegmentSizes = array<i32: 1, 2, 2>}> : (i8, i32, i32, i32, i32) -> ()
    ^a(%y0: i32, %y1: i32):
      "func.return"(%y0, %y1) : (i32, i32) -> ()
    ^b:
      "func.return"(%x0, %x1) : (i32, i32) -> ()
    }) : () -> ()"""
    assert converted(convert, group(SPLIT, Retype()), before) == printed(after)
    # A branch that no rule converts must still pass what its blocks take.
    some = Retype("func.func", "func.return", "t.groups")
    assert converted(convert, group(SPLIT, some), before) == printed(after)


@both_drivers
def test_a_branch_loses_the_operand_of_an_argument_that_goes(convert):
    before = (
        '"t.br"(%x, %k)[^a] : (i1, i8) -> ()\n^a(%y: i1, %z: i8): "t.end"() : () -> ()'
    )
    after = '"t.br"(%k)[^a] : (i8) -> ()\n^a(%z: i8): "t.end"() : () -> ()'
    rules = group(SPLIT, Retype("func.func"))
    result = converted(convert, rules, function("%x: i1, %k: i8 ->", before))
    assert result == printed(function("%k: i8 ->", after))


@all_drivers
def test_casts_come_once_and_right_after_the_definition(convert):
    before = """%x = "t.src"() : () -> i64
    %c = "t.copy"(%x) : (i64) -> i64
    %a = "high.a"(%c, %x) : (i64, i64) -> i64
    "t.use"(%a, %a) : (i64, i64) -> ()
    %b = "high.a"(%c) : (i64) -> i1
    "t.use"(%b) : (i1) -> ()"""

    class Copy(Pattern):
        roots = ("t.copy",)

        def match_and_rewrite(self, root, rewriter):
            rewriter.replace(root, [rewriter.parts(root.operands)])

    after = f"""%x = "t.src"() : () -> i64
    %p:2 = {CAST}(%x) : (i64) -> (i32, i32)
    %a:2 = "low.a"(%p#0, %p#1, %p#0, %p#1) : (i32, i32, i32, i32) -> (i32, i32)
    %w = {CAST}(%a#0, %a#1) : (i32, i32) -> i64
    "t.use"(%w, %w) : (i64, i64) -> ()
    "low.a"(%p#0, %p#1) : (i32, i32) -> ()
    %b = {CAST}() : () -> i1
    "t.use"(%b) : (i1) -> ()"""
    assert converted(convert, group(SPLIT, Copy), before) == printed(after)


@both_drivers
def test_the_casts_of_the_input_are_left_alone(convert):
    text = f"""%x = "t.src"() : () -> i8
    %y = {CAST}(%x) : (i8) -> i16
    %z = {CAST}(%y) : (i16) -> i8
    "high.a"(%z) : (i8) -> ()"""
    expected = printed(text.replace("high", "low"))
    assert converted(convert, group(SPLIT), text) == expected


@both_drivers
def test_nothing_is_converted_twice(convert):
    body = '%y = "{}.a"(%x) : ({t}) -> {t}\n"func.return"(%y) : ({t}) -> ()'
    rules = group(conversion(i8="i16", i16="i32"), Retype("func.func", "func.return"))
    before = function("%x: i8 -> i8", body.format("high", t="i8"))
    after = function("%x: i16 -> i16", body.format("low", t="i16"))
    assert converted(convert, rules, before) == printed(after)


@both_drivers
def test_a_conversion_by_value_is_decided_by_the_original(convert):
    class Marked(TypeConversion):
        by_value = True

        def convert(self, value, rewriter):
            return [parse_type("i8")] if value.op.get_attr("small") else None

    before = """%x = "high.a"() {small} : () -> i32
    %y = "high.a"(%x) : (i32) -> i32
    "high.a"(%y) : (i32) -> ()"""
    after = """%x = "low.a"() : () -> i8
    %y = "low.a"(%x) : (i8) -> i32
    "low.a"(%y) : (i32) -> ()"""
    assert converted(convert, group(Marked), before) == printed(after)


@both_drivers
def test_without_type_conversions_built_ops_take_the_latest_values(convert):
    rules = parse_rules("""illegal dialect high; legal dialect low;
        Pattern => replace op<high.src> with op<low.src> -> (type<"i8">);
        Pattern => replace op<high.use>(x: Value) with op<low.use>(x);""")
    before = """%x = "high.src"() : () -> i32
    "high.use"(%x) : (i32) -> ()
    "t.use"(%x) : (i32) -> ()"""
    after = f"""%x = "low.src"() : () -> i8
    %y = {CAST}(%x) : (i8) -> i32
    "low.use"(%x) : (i8) -> ()
    "t.use"(%y) : (i32) -> ()"""
    assert converted(convert, rules, before) == printed(after)


BOUNDARY = """%x = "low.src"() : () -> i64
%y = "high.a"(%x) : (i64) -> i64
"low.use"(%y) : (i64) -> ()"""


def bridge(side, name, answer=lambda op: op.results):
    class Bridge(Materialization):
        kind = side

        def materialize(self, values, types, rewriter):
            return answer(rewriter.create(name, values, types))

    return Bridge


@all_drivers
def test_materializations_replace_the_casts(convert):
    rules = group(SPLIT, bridge("source", "low.join"), bridge("target", "low.split"))
    after = """%x = "low.src"() : () -> i64
    %p:2 = "low.split"(%x) : (i64) -> (i32, i32)
    %y:2 = "low.a"(%p#0, %p#1) : (i32, i32) -> (i32, i32)
    %z = "low.join"(%y#0, %y#1) : (i32, i32) -> i64
    "low.use"(%z) : (i64) -> ()"""
    assert converted(convert, rules, BOUNDARY) == printed(after)


@both_drivers
@pytest.mark.parametrize(
    ("source", "says"),
    [
        (
            [],
            "input:2:6: error: failed to legalize operation 'builtin.unrealized_conversion_cast' from (i32, i32) to i64, which 'low.use' uses",
        ),
        ([], "input:3:1: note: 'low.use' needs the value as i64"),
        ([], "add a `materialize source` rule from (i32, i32) to i64"),
        ([bridge("source", "high.join")], "'Bridge' built it in place of a cast"),
        (
            [bridge("source", "low.j", lambda op: op.operands)],
            "values of the types (i64)",
        ),
        (
            [bridge("source", "low.j", lambda op: None)],
            "edited the IR and then declined",
        ),
    ],
)
def test_a_cast_that_cannot_go_is_explained(convert, source, says):
    rules = group(SPLIT, bridge("target", "low.split"), *source)
    with pytest.raises(RegraftError) as caught:
        converted(convert, rules, BOUNDARY, mode="full")
    assert says in str(caught.value)


@both_drivers
def test_parts_from_several_blocks_are_joined_after_the_last(convert):
    class Pair(Pattern):
        roots = ("high.pair",)

        def match_and_rewrite(self, root, rewriter):
            rewriter.replace(root, root.operands)

    body = """"t.br"()[^late] : () -> ()
    ^last: {} "t.use"(%z) : (i64) -> ()
    ^late: %b = "t.src"() : () -> i32 {} "t.br"()[^last] : () -> ()"""
    pair = "%z = {}(%b, %a) : (i32, i32) -> i64"
    before = function("%a: i32 ->", body.format(pair.format('"high.pair"'), ""))
    after = function("%a: i32 ->", body.format("", pair.format(CAST)))
    assert converted(convert, group(SPLIT, Pair), before) == printed(after)


@both_drivers
def test_listeners_hear_the_real_heirs(convert):
    heard = {}

    class Heirs(Listener):
        def op_superseded(self, op, heir):
            heard["heir"] = heir

        def op_replaced(self, op, values):
            heard[op.name] = list(values)

    convert(parse_ir(BOUNDARY), group(SPLIT), listener=Heirs())
    assert heard["heir"].name == "low.a"
    assert heard["high.a"] == [list(heard["heir"].results)]


@pytest.mark.parametrize(
    ("members", "entry", "says"),
    [
        ([SPLIT], lambda x: [x] * 3, "has 1 results, which become 2, but the .* has 3"),
        ([SPLIT], lambda x: ["x"], "'x' is not a value"),
        ([], lambda x: [[x, x]], "can become 2 values only where types are converted"),
    ],
)
def test_a_replacement_that_does_not_fit(members, entry, says):
    class Wrong(Pattern):
        roots = ("high.a",)

        def match_and_rewrite(self, root, rewriter):
            rewriter.replace(root, entry(root.operands[0]))

    with pytest.raises(RegraftError, match=says):
        apply_greedy(parse_ir(BOUNDARY), [Wrong, *members])
