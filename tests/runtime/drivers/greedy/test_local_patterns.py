"""The sweep that local patterns let the greedy driver skip could have changed nothing."""

import random

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import apply_greedy, parse_ir, print_ir
from regraft.runtime.drivers.scope import Scope

NAMES = [f"t.n{n}" for n in range(4)]
DEFINITIONS = "".join(
    f"Op {n}(a: Value, b: Value) -> (r: Type) with pure;" for n in NAMES
)


def random_rule(rng):
    """It builds only ops with lesser names than its root's, so the rules end."""

    def matched(depth):
        if not depth or rng.random() < 0.5:
            return "_: Value"
        return f"op<{rng.choice(NAMES)}>({matched(depth - 1)}, {matched(0)})"

    def built(depth):
        if not depth or not root or rng.random() < 0.25:
            return "x"
        return f"op<{rng.choice(NAMES[:root])}>({built(depth - 1)}, x) -> (t)"

    root = rng.randrange(len(NAMES))
    inner = f"op<{rng.choice(NAMES)}>({matched(2)}, x: Value)"
    return f"Pattern => replace op<{NAMES[root]}>({inner}, _: Value) -> (t: Type) with {built(3)};"


def random_ir(rng, layout):
    values, lines = ["%a"], []
    for n in range(rng.randrange(3, 14)):
        a, b = values[-1], rng.choice(values)
        lines.append(f'%{n} = "{rng.choice(NAMES)}"({a}, {b}) : (i1, i1) -> i1\n')
        values.append(f"%{n}")
    lines.append(f'"t.end"({values[-1]}) : (i1) -> ()\n')
    # Out of order, the last ops stand before those that they use.
    cut = rng.randrange(1, len(lines) - 1)
    first, middle, last = lines[:cut], lines[cut : cut + 1], lines[cut + 1 :]
    if layout == "graph":
        lines = [*last, *first, *middle]
    if layout == "blocks":
        jump = '"t.br"()[^{}] : () -> ()\n'.format
        lines = [jump("b"), "^c:\n", *last, "^b:\n", *first, *middle, jump("c")]
    owner = "t.graph" if layout == "graph" else "func.func"
    return f'"{owner}"() ({{\n^entry(%a: i1):\n{"".join(lines)}}}) : () -> ()'


@pytest.mark.parametrize("seed", range(6))
def test_the_result_is_that_of_sweeping_again(seed, monkeypatch):
    rng, surveys, survey = random.Random(seed), [], Scope.survey
    text = DEFINITIONS + "\n".join(random_rule(rng) for _ in range(9))
    local, careful = parse_rules(text), parse_rules(text)
    assert all(rule.local for rule in local)
    for rule in careful:
        rule.local = False
    monkeypatch.setattr(
        Scope, "survey", lambda *given: surveys.append(1) or survey(*given)
    )
    skipped = 0
    for layout in ["plain", "plain", "graph", "blocks"] * 150:
        ir = random_ir(rng, layout)
        ours, expected = parse_ir(ir), parse_ir(ir)
        apply_greedy(expected, careful)
        surveys.clear()
        result = apply_greedy(ours, local)
        assert result.converged
        assert print_ir(ours) == print_ir(expected)
        skipped += result.changed and len(surveys) == 1
    assert skipped > 20


TOP = '"t.top"(%1) : (i1) -> ()\n'
REST = '%0 = "t.old"(%a) : (i1) -> i1\n%1 = "t.mid"(%0) : (i1) -> i1\n'
JUMP = '"t.br"()[^{}] : () -> ()\n'.format


@pytest.mark.parametrize(
    ("owner", "body"),
    [
        ("t.graph", TOP + REST),
        ("func.func", f"{JUMP('b')}^c:\n{TOP}^b:\n{REST}{JUMP('c')}"),
    ],
)
def test_an_op_before_its_operands_sees_a_later_edit(owner, body):
    rules = parse_rules("""
        Pattern Renew => replace op<t.old>(x: Value) with op<t.new>(x);
        Pattern Finish => erase op<t.top>(op<t.mid>(op<t.new>.0).0);""")
    module = parse_ir(f'"{owner}"() ({{\n^entry(%a: i1):\n{body}}}) : () -> ()')
    assert apply_greedy(module, rules).applied == {"Renew": 1, "Finish": 1}


@pytest.mark.parametrize(
    "body",
    [
        "where has_one_use(x); replace root with x;",
        "op<t.user>(x); replace root with x;",
        "where not IsUsed(x); replace root with x;",
        "Native(x); replace root with x;",
        "where is_inside(root, parent(root)); replace root with x;",
        "rewrite root with { set root {done}; };",
        "rewrite root with { replace defining_op(x) with x; };",
        "replace root with op<t.constant> -> (type_of(x));",
    ],
)
def test_a_pattern_that_looks_or_reaches_further_is_not_local(body):
    helpers = """Constraint IsUsed(v: Value) { op<t.user>(v); }
        Constraint Native(v: Value) python [{ return True }];"""
    [rule] = parse_rules(
        f"{helpers} Pattern {{ let root = op<t.a>(x: Value); {body} }}"
    )
    assert not rule.local


def test_a_subclass_makes_no_promise():
    [rule] = parse_rules("Pattern => erase op<t.a>;")
    assert rule.local
    assert not type("Mine", (type(rule),), {}).local
