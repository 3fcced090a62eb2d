import random
import subprocess

import pytest

from regraft.runtime import (
    Block,
    IntegerType,
    OpDefinition,
    Operation,
    Region,
    RegraftError,
    parse_ir,
    verify,
)

DEFINE = '%v = "t.def"() : () -> i32\n'
USE = '"t.use"(%v) : (i32) -> ()\n'
RETURN = '"func.return"() : () -> ()\n'


def function(body, type="() -> ()"):
    head = f'"func.func"() <{{function_type = {type}, sym_name = "f"}}>'
    return f"{head} ({{\n{body}}}) : () -> ()\n"


def nest(body, name="t.nest"):
    return f'"{name}"() ({{\n{body}}}) : () -> ()\n'


def branch(*labels):
    return f'"t.br"()[{", ".join("^" + label for label in labels)}] : () -> ()\n'


def faults(ir, *definitions):
    try:
        verify(parse_ir(ir) if isinstance(ir, str) else ir, definitions)
    except RegraftError as error:
        return [(d.place and d.place.line, d.message) for d in error.diagnostics]
    return []


def named(module, name):
    return next(op for op in module.walk() if op.name == name)


def test_a_use_before_its_definition():
    with pytest.raises(RegraftError) as caught:
        verify(parse_ir(function(USE + DEFINE + RETURN)))
    [error] = caught.value.diagnostics
    assert error.message == "'t.use' operand 0 does not dominate this use"
    assert (error.place.line, error.notes[0].place.line) == (2, 3)


def test_order_is_free_in_graph_regions_and_in_unknown_ops():
    assert faults(USE + DEFINE) == []
    loop = nest(USE + DEFINE)
    assert faults(loop) == []
    assert faults(loop, OpDefinition("t.nest", traits="graph_regions")) == []
    assert faults(loop, OpDefinition("t.nest")) == [
        (2, "'t.use' operand 0 does not dominate this use")
    ]


def test_an_op_does_not_dominate_its_own_region():
    text = function(f'%v = "t.def"() ({{\n{USE}}}) : () -> i32\n{RETURN}')
    assert faults(text) == [(3, "'t.use' operand 0 does not dominate this use")]


def test_one_arm_of_a_diamond_does_not_dominate_the_join():
    arms = f"^a:\n{DEFINE}{branch('c')}^b:\n{branch('c')}^c:\n{USE}{RETURN}"
    assert faults(function(branch("a") + arms)) == []
    assert faults(function(branch("a", "b") + arms)) == [
        (9, "'t.use' operand 0 does not dominate this use")
    ]


def test_isolation():
    text = DEFINE + nest(nest(USE), "t.closed")
    assert faults(text) == []
    assert faults(text, OpDefinition("t.closed", traits="isolated")) == [
        (4, "'t.use' operand 0 is defined outside the isolated 't.closed'")
    ]


def test_an_inner_op_is_verified_in_its_surroundings():
    assert (
        faults(named(parse_ir(function(DEFINE + nest(USE) + RETURN)), "t.nest")) == []
    )
    assert faults(named(parse_ir(function(nest(USE) + DEFINE + RETURN)), "t.nest")) == [
        (3, "'t.use' operand 0 does not dominate this use")
    ]


def test_a_value_that_left_its_scope():
    module = parse_ir(nest(DEFINE + USE))
    use = named(module, "t.use")
    use.unlink()
    assert faults(module) == [
        (2, "'t.def' defines a value used by a 't.use' that is out of scope")
    ]
    named(module, "t.nest").parent.append(use)
    assert faults(module) == [
        (3, "'t.use' operand 0 is defined in a region that is not around it")
    ]


def test_undefined_and_erased_values():
    module = parse_ir(DEFINE + USE)
    producer = named(module, "t.def")
    producer.unlink()
    assert faults(module) == [(2, "'t.use' operand 0 is not defined in the IR")]
    producer.erased = True
    assert faults(module) == [(2, "'t.use' operand 0 is a result of an erased 't.def'")]


def test_uses_must_agree_with_operands():
    module = parse_ir(DEFINE + USE)
    use = named(module, "t.use")
    use.drop_uses()
    assert faults(module) == [
        (2, "'t.use' is not rightly listed in the uses of its operands")
    ]
    use.add_uses()
    use.operands = []
    assert faults(module) == [
        (1, "'t.def' defines a value with a stale use by 't.use'")
    ]


def test_a_list_that_loops_is_reported_and_not_followed():
    module = parse_ir(nest(DEFINE + USE))
    named(module, "t.use").next = named(module, "t.def")
    assert faults(module) == [(1, "'t.nest' has a block with broken links")]


def test_successors_and_terminators():
    assert faults(function(RETURN + RETURN)) == [
        (2, "'func.return' must be the last op in its block")
    ]
    module = parse_ir(function(f"{branch('a')}^a:\n{RETURN}"))
    jump = named(module, "t.br")
    jump.successors = (jump.parent, Block())
    named(module, "func.return").unlink()
    assert faults(module) == [
        (1, "'func.func' has a block without a terminator"),
        (2, "'t.br' successor 0 is the entry block"),
        (2, "'t.br' successor 1 is not a block of its region"),
    ]


def test_types():
    assert faults(function(RETURN, "(i8) -> i32")) == [
        (1, "'func.func' has arguments (), but the function's type says (i8)"),
        (2, "'func.return' returns (), but the function's type says (i32)"),
    ]
    text = DEFINE + '%w = "t.neg"(%v) : (i32) -> i8'
    assert faults(text, OpDefinition("t.neg", traits="same_type")) == [
        (2, "'t.neg' needs one type, but has (i32, i8)")
    ]


def test_deep_nesting_needs_no_recursion():
    producer = Operation("t.def", (), [IntegerType(1)])
    op = Operation("t.use", producer.results)
    for _ in range(5000):
        block = Block()
        block.append(op)
        op = Operation("t.nest", producer.results, regions=[Region([block])])
    op.set_operands(())
    block.insert(producer, block.first)
    assert faults(op) == []


def test_random_control_flow_agrees_with_mlir(llvm):
    rng = random.Random(2)
    texts = []
    for _ in range(150):
        labels = [f"b{n}" for n in range(rng.randint(1, 5))]
        bodies = {label: [] for label in labels}
        for piece in (DEFINE, rng.choice([USE, nest(USE)])):
            body = bodies[rng.choice(labels)]
            body.insert(rng.randint(0, len(body)), piece)
        text = ""
        for label, body in bodies.items():
            targets = labels[1:] and rng.choices(labels[1:], k=rng.randint(0, 2))
            text += (
                f"^{label}:\n{''.join(body)}{branch(*targets) if targets else RETURN}"
            )
        texts.append(function(text).replace('"f"', f'"f{len(texts)}"'))
    done = subprocess.run(
        [llvm.tool("mlir-opt"), "--allow-unregistered-dialect", "--split-input-file"],
        input="// -----\n".join(texts),
        capture_output=True,
        text=True,
    )
    accepted = [f"@f{n}(" in done.stdout for n in range(len(texts))]
    assert [not faults(text) for text in texts] == accepted
    assert 20 < sum(accepted) < 130
