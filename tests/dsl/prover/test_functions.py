"""An expression means to the solver what it means in generated code."""

import random
import re
from contextlib import suppress

import pytest

from regraft.codegen import parse_rules
from regraft.dsl import check
from regraft.dsl.model.terms import Call
from regraft.dsl.model.walking import parts_of
from regraft.dsl.prover import functions
from regraft.dsl.prover.attributes import attribute_in
from regraft.dsl.prover.logic import both, every
from regraft.dsl.prover.matching import Subject
from regraft.dsl.prover.paths import NoSuchCase, Path
from regraft.dsl.prover.rewriting import Rewriting
from regraft.dsl.prover.solver import Solver
from regraft.runtime import apply_greedy, functions as fn, parse_ir, parse_type
from regraft.runtime.rewrite.rules import Undefined
from regraft.runtime.support.diagnostics import Source
from tests.support import arith_model as model
from tests.support.arith_programs import draw, literal

# `a` and `b` are attributes of the type `t`. `m` and `n` are them with a sign, `u` and `v`
# without, and `x` and `y` as floats.
ON_INTEGERS = {
    "Int": """
        m + n; m - v; -m; ~u; m * n; u * v * m; m / n; u / v; m / v; m % n; u % v; m % v
        m & v; m | n; u ^ n; m << (n % 70); m >> n; u >> v; 1 << (v % 100); bits(a)
        floor_div(m, n); ceil_div(m, n); ceil_div(u, v); floor_div(m, v); abs(m)
        min(m, v); max(m, n); min([m, n, 3]); max([u, n]); sum([m, v, 1]); product([m, v])
        log2(m); log2(u); popcount(m); trailing_zeros(n); pow(m, 3); pow(2, n % 70)
        [4, m, 6][n]; index_of([0, 1, n], m); m / n if n > 0 else m % (n + 1)
        sum([k for k in [m, n, u] if k > 1]); signed(int_attr(u + v, t))
        unsigned(bits_attr(m * 3, t)); reverse([m, n])[0]""",
    "Bool": """
        m < v; m <= n; u > n; u >= v; m == u; m != n; a == b; a != int_attr(1, t)
        is_pow2(m); is_pow2(u); n == 0 or m / n > 0; n != 0 and m % n == 0; not m / n > 1
        0 < m < v; contains([0, 1, n], m); all([m > 0, n > 0]); any([m > 0, n > 0])
        (m > 0) == (n > 0); [m, 1] == [n, v]; is_int_attr(a); is_float_attr(a)""",
    "Float": 'float(m); float(u) * 0.5; float(float_attr(m, type<"f16">))',
}
ON_FLOATS = {
    "Int": "int(x); bits(a); signed(a)",
    "Bool": """
        x < y; x <= y; x > y; x >= 1.0; x == y; x != y; x == 0.0; a == b; is_nan(x)
        is_inf(x); not is_nan(x) and sign_bit(x); is_close(x, y, 0.5); is_float_attr(a)""",
    "Float": """
        x + y; x - y; x * y; x / y; -x; abs(x); min(x, y); max(x, y); sqrt(x); floor(x)
        ceil(x); x if x < y else 2.0; float(float_attr(x * y, t))""",
}
NAMES = {
    "m": "signed(a)",
    "n": "signed(b)",
    "u": "unsigned(a)",
    "v": "unsigned(b)",
    "x": "float(a)",
    "y": "float(b)",
}
AS_ATTRIBUTE = {
    "Int": 'int_attr({}, type<"i256">)',
    "Bool": "bool_attr({})",
    "Float": 'float_attr({}, type<"f64">)',
}


def expressions(type):
    table = ON_FLOATS if type in model.FORMATS else ON_INTEGERS
    for kind, text in table.items():
        for line in text.strip().splitlines():
            yield from (AS_ATTRIBUTE[kind].format(e.strip()) for e in line.split(";"))


def op_for(type):
    return "arith.addf" if type in model.FORMATS else "arith.addi"


def rules_for(type):
    """Rule N stores expression N, if it applies, in the attribute `rN`."""
    lines = ['#include "std/arith.pdll"']
    for number, expression in enumerate(expressions(type)):
        spelled = re.sub(r"\b[mnuvxy]\b", lambda name: NAMES[name[0]], expression)
        lines.append(f"""Pattern R{number} {{
          let root = op<{op_for(type)}>(constant(a: Attr), constant(b: Attr)) -> (t: Type);
          rewrite root with {{ set root {{r{number} = {spelled}}}; }};
        }}""")
    return "\n".join(lines)


def ways_through(program, rule, type, solver):
    """For each way: what must hold, the bits of both constants, and what is stored."""
    path = Path(solver)
    while path:
        subject = Subject(path, program, rule, [type], parse_type("i1"))
        with suppress(Undefined, NoSuchCase):
            change = Rewriting(subject).apply(subject.root(type))
            constants = [
                v.actual.node.slot("value").value for v in change.root.operands
            ]
            stored = change.built[-1].slot(rule.name.lower()).value
            yield path.condition, [constant.bits for constant in constants], stored
        path = path.following()


def generated(rules, type, pair):
    """The op on two constants, after all the rules."""
    a, b = (literal(x, type) + f" : {type}" * (type != "i1") for x in pair)
    module = parse_ir(f"""
        %a = "arith.constant"() <{{value = {a}}}> : () -> {type}
        %b = "arith.constant"() <{{value = {b}}}> : () -> {type}
        %r = "{op_for(type)}"(%a, %b) : ({type}, {type}) -> {type}""")
    apply_greedy(module, rules, cleanup=False)
    return module.walk()[-1]


def shown(attr):
    """All NaNs are alike."""
    return repr(fn.float_of(attr)) if attr and fn.is_float_attr(attr) else attr


@pytest.mark.parametrize("type", ["i1", "i8", "i64", "f16", "f64"])
def test_expressions_agree(type):
    chance, text = random.Random(type), rules_for(type)
    program, rules, solver = (
        check(Source(text, "r.pdll")),
        parse_rules(text),
        Solver(60),
    )
    pairs = dict.fromkeys((draw(type, chance), draw(type, chance)) for _ in range(24))
    ops = {pair: generated(rules, type, pair) for pair in pairs}
    for rule, expression in zip(program.rules, expressions(type), strict=True):
        ways = list(ways_through(program, rule, parse_type(type), solver))
        for pair, op in ops.items():
            found = set()
            for condition, constants, stored in ways:
                bits = (model.to_bits(x, type) for x in pair)
                fixed = every(c == n for c, n in zip(constants, bits, strict=True))
                answer, picked = solver.check(both(condition, fixed))
                assert answer != "timeout"
                if answer == "sat":
                    found.add(shown(attribute_in(picked, stored)))
            expected = {shown(op.get_attr(rule.name.lower()))} - {None}
            assert found == expected, (expression, pair)


def test_every_function_on_numbers_is_tried():
    rules = [r for t in ("i8", "f16") for r in check(Source(rules_for(t), "r")).rules]
    called = {part.callee.python for part in parts_of(rules) if isinstance(part, Call)}
    # The solver knows too little of `%` on floats to work one out.
    assert functions._ON_NUMBERS.keys() - called <= {"frem", "to_float"}
