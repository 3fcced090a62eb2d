"""What scripts do beyond MLIR's: calls of users' ops, refusals, limits, entry points."""

import pytest

from regraft.runtime import (
    Parameter,
    RegraftError,
    TransformOp,
    parse_ir,
    print_ir,
    run_transform,
)

OP = "!transform.any_op"
READS = f": ({OP}) -> ()"
START = f'"transform.debug.emit_remark_at"(%h) {{message = "started"}} {READS}'
YIELD = '"transform.yield"() : () -> ()'


def sequence(name, *steps):
    return f"""\
"transform.named_sequence"() <{{sym_name = "{name}", function_type = ({OP}) -> (), \
arg_attrs = [{{transform.readonly}}]}}> ({{ ^bb0(%h: {OP}):
{" ".join(steps)}
{YIELD} }}) : () -> ()
"""


def include(name):
    return f'"transform.include"(%h) {{target = @{name}, failure_propagation_mode = 1}} {READS}'


def script(*steps, others=""):
    body = sequence("__transform_main", *steps) + others
    attributes = "{transform.with_named_sequence}"
    return parse_ir(
        f'"builtin.module"() ({{{body}}}) {attributes} : () -> ()', "s.mlir"
    )


class Record(TransformOp):
    name = "t.record"
    parameters = (
        Parameter("flag", "Bool"),
        Parameter("ops", "Ops"),
        Parameter("sizes", "List<Int>"),
        Parameter("scale", "Float"),
    )

    def run(self, rewriter, flag, ops, sizes, scale):
        self.given = flag, [op.name for op in ops], sizes, scale


def refusal(module, **options):
    remarks = []
    with pytest.raises(RegraftError) as raised:
        run_transform(module, [Record], on_remark=remarks.append, **options)
    assert not remarks
    return raised.value.diagnostics[0]


@pytest.mark.parametrize(
    ("attributes", "flag"),
    [
        ("sizes = [1, 2], scale = 2.0", False),
        ("sizes = array<i64: 1, 2>, scale = 2, flag", True),
        ("sizes = [1, 2], scale = 2.0 : f32, flag = false, my.note", False),
    ],
)
def test_attributes_become_arguments(attributes, flag):
    op = Record()
    steps = script(f'"t.record"(%h) {{{attributes}}} {READS}')
    run_transform(parse_ir('"t.a"() : () -> ()'), [op], script=steps)
    assert op.given == (flag, ["builtin.module"], [1, 2], 2.0)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (f'"t.recrod"(%h) {READS}', "did you mean 't.record'?"),
        (f'"t.record"(%h) {READS}', "needs the attribute 'sizes', of kind List<Int>"),
        (f'"t.record"(%h) {{sizes = ["x"]}} {READS}', 'of kind List<Int>, but it is ["x"]'),
        (f'"t.record"(%h) {{flga}} {READS}', "no attribute 'flga'; did you mean 'flag'?"),
        ('"t.record"() : () -> ()', "takes (op handle), not ()"),
        (f'%r = "transform.cast"(%h) : ({OP}) -> i32', "'i32', which is no handle"),
        (f'%r = "transform.get_defining_op"(%h) : ({OP}) -> {OP}', "takes (value handle)"),
        (f'%r = "transform.cast"(%r) : ({OP}) -> {OP}', "not defined at that point"),
        (f'"transform.foreach"(%h) {READS}', "takes one region"),
        (f'"transform.foreach"(%h) ({{}}) {READS}', "exactly one block"),
        (f'"transform.foreach"(%h) ({{ ^b(%x: {OP}): }}) {READS}', "must end its block"),
        (f'"transform.foreach"(%h) ({{ {YIELD} }}) {READS}', "has a block that takes"),
        (f'"transform.print"(%h) ({{}}) {READS}', "takes no regions"),
        (f'%r = "transform.structured.match"(%h) {{interface = 0}} : ({OP}) -> {OP}', "by interface"),
        (include("missing"), "@missing, which is not defined"),
        (YIELD, "cannot stand among the steps"),
    ],
)  # fmt: skip
def test_a_script_is_refused_before_it_starts(step, message):
    error = refusal(script(START, step))
    assert message in error.message
    assert (error.place.file, error.place.line) == ("s.mlir", 2)


def test_recursion_is_refused():
    error = refusal(script(START, include("a"), others=sequence("a", include("a"))))
    assert "@a calls itself" in error.message
    assert (error.place.line, error.notes[0].place.line) == (4, 5)


def test_a_sequence_that_is_never_called_is_checked_too():
    module = script(START, others=sequence("unused", f'"t.mystery"(%h) {READS}'))
    assert refusal(module).place.line == 5


@pytest.mark.parametrize(
    ("length", "calls", "message"),
    [(500, 1, "more than 100 deep"), (40, 2, "past 100,000 ops")],
)
def test_deep_and_exponential_includes_are_refused(length, calls, message):
    others = [sequence(f"s{n}", *[include(f"s{n + 1}")] * calls) for n in range(length)]
    others.append(sequence(f"s{length}"))
    module = script(START, include("s0"), others="".join(others))
    assert message in refusal(module).message


def test_the_deepest_script_runs():
    others = [sequence(f"s{n}", include(f"s{n + 1}")) for n in range(98)]
    module = script(include("s0"), others="".join(others) + sequence("s98", START))
    remarks = []
    run_transform(module, on_remark=remarks.append)
    assert [remark.message for remark in remarks] == ["started"]


def test_replicate_is_bounded():
    steps = [f'%r0 = "transform.merge_handles"(%h, %h) : ({OP}, {OP}) -> {OP}']
    for n in range(9):
        operands = f"(%r{n}, %r{n}) : ({OP}, {OP})"
        steps.append(f'%r{n + 1} = "transform.replicate"{operands} -> {OP}')
    assert "would have 4,294,967,296 elements" in refusal(script(*steps)).message


def test_a_matcher_may_not_edit():
    collect = f'"transform.collect_matching"(%h) {{matcher = @m}} {READS}'
    edit = f'"transform.annotate"(%h) {{name = "seen"}} {READS}'
    module = script(collect, others=sequence("m", edit))
    before = print_ir(module)
    assert refusal(module).message == "'transform.annotate' cannot stand in a matcher"
    assert print_ir(module) == before


def test_a_wrong_entry_point_lists_the_choices():
    module = script(others=sequence("lower", START))
    error = refusal(module, entry_point="lowre")
    assert error.message == "there is no entry point 'lowre'; did you mean 'lower'?"
    assert error.notes[0].message.endswith("one of: __transform_main, lower")
    assert "takes one Ops handle" in refusal(module, entry_point="t.record").message
    empty = parse_ir("")
    assert "no transform op is called *.main" in refusal(empty).message
    assert "the script has no named" in refusal(empty, script=empty).message
