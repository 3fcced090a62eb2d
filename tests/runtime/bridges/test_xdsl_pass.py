"""What `module_pass` does to an xDSL module."""

import pytest
from xdsl import irdl
from xdsl.dialects import arith, builtin, test
from xdsl.ir import Block, Data, Dialect, Region, TypeAttribute
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, TransformOp, module_pass
from tests.support.xdsl_modules import assert_linked, context, generic, objects, read


@irdl.irdl_op_definition
class Pack(irdl.IRDLOperation):
    name = "my.pack"
    head = irdl.operand_def()
    rest = irdl.var_operand_def()
    out = irdl.result_def()
    size = irdl.opt_prop_def(builtin.IntegerAttr, prop_name="my_size")
    mode = irdl.prop_def(builtin.StringAttr, default_value=builtin.StringAttr("fast"))
    tag = irdl.opt_attr_def(builtin.StringAttr)
    irdl_options = (irdl.AttrSizedOperandSegments(as_property=True),)


@irdl.irdl_op_definition
class Zip(irdl.IRDLOperation):
    name = "my.zip"
    left = irdl.var_operand_def()
    right = irdl.var_operand_def()
    out = irdl.result_def()
    irdl_options = (irdl.AttrSizedOperandSegments(),)


@irdl.irdl_op_definition
class Fussy(irdl.IRDLOperation):
    name = "my.fussy"
    out = irdl.result_def()

    def __post_init__(self):
        raise ValueError("not today")


class _Holder(Data[object]):
    @classmethod
    def parse_parameter(cls, parser):
        raise NotImplementedError

    def print_parameter(self, printer):
        if self.data == "raises":
            raise RuntimeError
        printer.print_string("<(" if self.data == "unbalanced" else "<...>")


@irdl.irdl_attr_definition
class Held(_Holder):
    name = "my.held"


@irdl.irdl_attr_definition
class HeldType(_Holder, TypeAttribute):
    name = "my.held_type"


MY = Dialect("my", [Pack, Zip, Fussy], [Held, HeldType])
FUNCTION = """
func.func @f(%x: i32, %y: i32) -> i32 {
  %sum = "arith.addi"(%x, %y) : (i32, i32) -> i32 loc("a.py":1:2)
  %back = "arith.subi"(%sum, %y) : (i32, i32) -> i32 loc("a.py":3:4)
  %square = "arith.muli"(%back, %back) : (i32, i32) -> i32 loc("a.py":5:6)
  func.return %square : i32
}
"""


def run(rules, ctx, module, **options):
    module_pass(parse_rules(rules), **options)().apply(ctx, module)
    assert_linked(module)
    module.verify()
    return list(module.walk())


def failure(rules, ctx, module, **options):
    """The message of a run that fails, and that must leave no trace."""
    before = objects(module), generic(module)
    with pytest.raises(PassFailedException) as caught:
        module_pass(parse_rules(rules), **options)().apply(ctx, module)
    assert isinstance(caught.value, RegraftError)
    assert (objects(module), generic(module)) == before
    assert_linked(module)
    return str(caught.value)


def replacing_square(replacement):
    return f"Pattern => replace op<arith.muli>(x: Value, x) with {replacement};"


def test_it_is_a_named_pass():
    made = module_pass([], name="tidy")
    assert issubclass(made, ModulePass)
    assert (made.name, module_pass([]).name) == ("tidy", "regraft")


def test_what_stays_is_the_same_object():
    ctx, module = read(FUNCTION)
    _, function, add, sub, square, end = module.walk()
    block, location = function.body.block, square.location
    x, _ = block.args
    rules = "Pattern => replace op<arith.subi>(op<arith.addi>(a: Value, b: Value), b) with a;"
    assert run(rules, ctx, module) == [module, function, add, square, end]
    assert function.body.block is block
    assert list(square.operands) == [x, x]
    assert (square.result.name_hint, x.name_hint) == ("square", "x")
    assert square.location is location
    assert sub.parent is None


def test_traits_come_from_the_rules_alone():
    text = "%dead = arith.constant 1 : i32"
    assert len(run("", *read(text))) == 2
    assert len(run("import dialect arith;", *read(text))) == 1


def test_a_built_op_has_its_class_defaults_name_and_location():
    ctx, module = read(FUNCTION)
    rules = """Pattern => replace op<arith.muli>(op<arith.subi>(a: Value, b: Value), _: Value)
      with op<arith.shli>(a, b);"""
    shift = run(rules, ctx, module)[-2]
    assert type(shift) is arith.ShLIOp
    assert shift.properties == arith.ShLIOp(*shift.operands).properties
    assert shift.result.name_hint == "square"
    assert sorted(loc.line.data for loc in shift.location.locations) == [3, 5]


def test_attributes_go_where_the_class_wants_them():
    built = (
        'op<my.pack>(x, x, x) {my_size = attr<"2 : i8">, tag = attr<"\\"t\\"">, other}'
    )
    pack = run(replacing_square(built), *read(FUNCTION, MY))[-2]
    assert set(pack.attributes) == {"tag", "other"}
    assert (pack.size.value.data, pack.mode.data, len(pack.rest)) == (2, "fast", 2)


def test_an_edited_op_is_the_same_object():
    ctx, module = read(FUNCTION, MY)
    pack = run(replacing_square("op<my.pack>(x, x) {old, kept}"), ctx, module)[-2]
    kept = pack.attributes["kept"]
    rules = """Pattern { let root = op<my.pack>(a: Value, b: Value) {old};
      rewrite root with { set root(a, b, a); set root {my_size = attr<"1">};
                          unset root {old}; unset root {mode}; }; }"""
    assert run(rules, ctx, module)[-2] is pack
    assert list(pack.attributes) == ["kept"]
    assert pack.attributes["kept"] is kept
    assert (pack.size.value.data, pack.mode.data, len(pack.rest)) == (1, "fast", 2)


def test_segment_sizes_that_only_a_definition_can_tell():
    message = failure(replacing_square("op<my.zip>(x, x)"), *read(FUNCTION, MY))
    assert message.startswith(
        "a.py:5:6: error: 'my.zip' cannot go back to xDSL: it has 2"
    )
    assert "import dialect" in message
    rules = "Op my.zip(left: ValueRange, right: ValueRange) -> (out: Type);"
    zipped = run(rules + replacing_square("op<my.zip>(x, x)"), *read(FUNCTION, MY))[-2]
    assert (len(zipped.left), len(zipped.right)) == (1, 1)


def test_unregistered_ops_cross_both_ways():
    ctx, module = read('%0 = "u.a"() <{p}> : () -> i1\n"u.b"(%0) {q} : (i1) -> ()')
    rules = """Pattern => replace op<u.a> {p} with op<u.c> {r};
      Pattern { let b = op<u.b> {q}; rewrite b with { unset b {q}; }; }"""
    _, first, second = run(rules, ctx, module)
    assert str(first) == '%0 = "u.c"() {r} : () -> i1'
    assert str(second) == '"u.b"(%0) : (i1) -> ()'


@pytest.mark.parametrize(
    ("built", "said"),
    [
        ("op<arith.shl>(x, x)", "built 'arith.shl', which xDSL's context does not have; did you mean 'arith.shli'?"),
        ('op<arith.addi>(x, x) {a = attr<"[#no.such<1>]">}', "it has #no.such<1>, which xDSL cannot read"),
        ("op<arith.cmpi>(x, x)", "it has no 'predicate', which its class requires"),
        ("op<my.fussy>", "a class that refuses it: not today"),
        ('op<arith.addi>(op<arith.ori>(x, x) -> (type<"i32">), op<no.such>(x) -> (type<"i32">))', "built 'no.such'"),
    ],
)  # fmt: skip
def test_what_xdsl_cannot_hold_is_a_located_error(built, said):
    message = failure(replacing_square(built), *read(FUNCTION, MY, unregistered=False))
    assert message.startswith("a.py:5:6: error: ")
    assert said in message


@pytest.mark.parametrize("driver", ["conversion", "one-shot"])
def test_a_failed_conversion_points_into_the_printed_module(driver):
    ctx, module = read("%a = arith.constant 1 : i8\n%b = arith.muli %a, %a : i8")
    rules = "illegal dialect arith; legal dialect u; Pattern => replace op<arith.constant> with op<u.c>;"
    assert failure(rules, ctx, module, driver=driver).splitlines()[:2] == [
        "<module>:3:3: error: failed to legalize operation 'arith.muli'",
        "  %b = arith.muli %a, %a : i8",
    ]


def test_what_does_not_survive_printing_keeps_its_identity():
    payloads = [object(), object(), [1], [2], "raises", "unbalanced"]
    ops = [
        test.TestOp(result_types=[HeldType(p)], attributes={"a": builtin.ArrayAttr([Held(p)])})
        for p in payloads
    ]  # fmt: skip
    held = [(op.results[0].type, op.attributes["a"]) for op in ops]
    rules = """Pattern { let root = op<test.op> {a = a: Attr} -> (t: Type);
      rewrite root with { op<u.new> {a = a, first = elements(a)[0]} -> (t); erase root; }; }"""
    _, *built = run(rules, context(MY), builtin.ModuleOp(ops))
    for op, (kind, array) in zip(built, held, strict=True):
        assert op.results[0].type is kind
        assert op.attributes["a"] is array
        assert op.attributes["first"] is array.data[0]


def test_a_new_type_keeps_the_members_that_it_copies():
    element = HeldType("raises")
    op = test.TestOp(result_types=[builtin.TensorType(element, [2])])
    rules = """Pattern { let root = op<test.op> -> (t: Type);
      rewrite root with { op<u.new> -> (with_shape(t, [3, 4])); erase root; }; }"""
    [kind] = run(rules, context(MY), builtin.ModuleOp([op]))[1].result_types
    assert kind.get_shape() == (3, 4)
    assert kind.element_type is element


@pytest.mark.parametrize(
    "text",
    [
        "-1 : i8", "255 : ui8", "true", "1 : index", "-0.0 : f32", "0x7FC00001 : f32", '"é"', '"\\FF\\0A"',
        "@a::@b", "[1, [unit], {k = f32}]", "array<i64: 1, 2>", "array<f32: 1.5>", "dense<1> : tensor<2xi8>",
        "dense<[1.0, 2.5]> : vector<2xf32>", "(i1, si8) -> (() -> (), f16)", "tuple<complex<f32>, none>",
        "memref<?x2xf32, strided<[2, 1], offset: ?>, 1 : i32>", "tensor<*xf32>", 'tensor<2xf32, "e">',
        "vector<[2]x3xi1>", "affine_map<(d0)[s0] -> (d0 + s0)>", "#arith.fastmath<fast>", "!llvm.ptr",
        "[#u.x<1, [2]>, !u.y]", 'loc("f":1:2)',
    ],
)  # fmt: skip
def test_a_literal_is_matched_and_built_as_xdsl_reads_it(text):
    ctx, parsed = read(f'"u.a"() {{v = {text}}} : () -> ()')
    value = parsed.body.block.first_op.attributes["v"]
    literal = 'attr<"{}">'.format(text.replace("\\", "\\\\").replace('"', '\\"'))
    rules = f"Pattern => replace op<u.b> with op<u.a> {{v = {literal}}};"
    _, module = read('"u.b"() : () -> ()')
    assert run(rules, ctx, module)[1].attributes["v"] == value
    assert run(f"Pattern => erase op<u.a> {{v = {literal}}};", ctx, parsed) == [parsed]


def test_a_moved_region_keeps_its_blocks():
    ctx, module = read(
        '"u.old"() ({ ^b(%i: i1): "u.use"(%i) : (i1) -> () }) : () -> ()'
    )
    use = list(module.walk())[-1]
    block, argument = use.parent, use.operands[0]
    rules = "Pattern => replace op<u.old> regions(r: Region) with op<u.new> regions(r);"
    _, new, inner = run(rules, ctx, module)
    assert (new.regions[0].block, inner, inner.operands[0]) == (block, use, argument)


def test_a_retyped_argument_keeps_its_name_and_its_neighbours():
    ctx, module = read(
        "func.func @f(%a: i1, %n: index, %b: i1) -> index { return %n : index }"
    )
    function = module.body.block.first_op
    a, _, b = function.args
    rules = """#include "std/func.pdll"
      convert type<"index"> to type<"i64">; retype op<func.func | func.return>;"""
    assert run(rules, ctx, module, driver="conversion")[1] is function
    assert function.args[::2] == (a, b)
    assert (function.args[1].type, function.args[1].name_hint) == (builtin.i64, "n")


def test_uses_before_definitions_in_a_graph_region():
    ctx, module = read('%a = "u.x"(%b) : (i1) -> i1\n%b = "u.x"(%a) : (i1) -> i1')
    _, a, b = run(
        "Pattern => replace op<u.x>(v: Value) with op<u.y>(v, v);", ctx, module
    )
    assert (list(a.operands), list(b.operands)) == ([*b.results] * 2, [*a.results] * 2)


@pytest.mark.parametrize(
    "rule", ["replace op<test.termop> with op<u.end>", "erase op<u.top>"]
)
def test_depth_is_no_obstacle(rule):
    ctx, innermost = context(), Block([test.TestTermOp()])
    block = innermost
    for _ in range(1500):
        block = Block([test.TestOp(regions=[Region(block)])])
    module = builtin.ModuleOp([ctx.get_op("u.top").create(regions=[Region(block)])])
    module_pass(parse_rules(f"Pattern => {rule};"))().apply(ctx, module)
    if "erase" in rule:
        assert module.body.block.first_op is None
    else:
        assert innermost.first_op.op_name.data == "u.end"


def test_a_transform_op_runs_alone_or_by_name():
    rules = parse_rules("""TransformOp my.mark(root: Ops) with modifies_payload {
             annotate((find op<arith.muli> in root), "seen"); }""")
    [op] = [rule for rule in rules if isinstance(rule, TransformOp)]
    for made in (module_pass(op), module_pass(rules, entry_point="my.mark")):
        ctx, module = read(FUNCTION)
        made().apply(ctx, module)
        assert [o.name for o in module.walk() if "seen" in o.attributes] == [
            "arith.muli"
        ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"driver": "fast"}, "driver must be one of"),
        ({"mode": "full"}, "mode does not go with the greedy driver"),
        ({"driver": "one-shot", "mode": "analysis"}, "mode must be one of"),
        ({"driver": "greedy", "entry_point": "a.b"}, "entry_point does not go with"),
    ],
)
def test_options_are_checked_at_once(options, said):
    with pytest.raises(ValueError, match=said):
        module_pass([], **options)
