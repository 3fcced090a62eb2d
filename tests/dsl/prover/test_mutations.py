"""Break the library's rules. The prover refutes each that brute force shows to be wrong."""

import ast
import random
import re
from contextlib import suppress
from itertools import product

import pytest

from regraft.cli.review.proofs import compile_alone
from regraft.dsl import check
from regraft.dsl.prover.proving import verify
from regraft.runtime import apply_to_ops, parse_ir, parse_type
from regraft.runtime.support.diagnostics import Source
from tests.support import arith_model as model

# What each rule matches. `c` and `d` are constants. With two bytes free at most, every
# input can be tried.
SHAPES = {
    "CancelSubOfAdd": "subi(x, addi(x, y))",
    "CancelMinuend": "subi(subi(x, y), x)",
    "ReverseNegatedSub": "subi(0, subi(x, y))",
    "CancelNegatedFactors": "muli(subi(0, x), subi(0, y))",
    "NegateConstantFactor": "muli(subi(0, x), c)",
    "AddNegatedConstant": "subi(x, c)",
    "MergeAddOfComplement": "addi(xori(x, -1), c)",
    "CancelSignedFactor": "divsi(muli(x, y), y)",
    "CancelUnsignedFactor": "divui(muli(x, y), y)",
    "ReduceMulToShift": "muli(x, c)",
    "ReduceUnsignedDivToShift": "divui(x, c)",
    "ReduceExactDivToShift": "divsi(x, c)",
    "ReduceFloorDivToShift": "floordivsi(x, c)",
    "ReduceRemToMask": "remui(x, c)",
    "CancelUnsignedShift": "shrui(shli(x, y), y)",
    "CancelSignedShift": "shrsi(shli(x, y), y)",
    "MaskHighBits": "shrui(shli(x, c), c)",
    "FoldSignedDiv": "divsi(c, d)",
    "FoldUnsignedRem": "remui(c, d)",
    "FoldSignedRem": "remsi(c, d)",
    "FoldUnsignedMin": "minui(c, d)",
}
_OTHER_SIGN = {"signed(": "unsigned(", "unsigned(": "signed(", "si>": "ui>"}
_OTHER_SIGN |= {"ui>": "si>", '"nsw"': '"nuw"', '"nuw"': '"nsw"', "<nuw>": "<nsw>"}
_KEPT = ' {overflowFlags = get_attr(root, "overflowFlags")};'
# Each kind: where it applies, and what it leaves there.
MUTATIONS = {
    "swapped": (r"(?<=with )(op<\S+>)\((\w+), (.*?)\)(?=;| \{|\n)", r"\1(\3, \2)"),
    "unguarded": (r"  where .*\n| \{isExact\}(?=;\n  where)", ""),
    "sign": (
        r'\b(un)?signed\((?=\w\)(?!.*IntConstant))|(?<=with op<arith.shr)[su]i>|"n[su]w"|<nuw>',
        lambda found: _OTHER_SIGN[found[0]],
    ),
    "flag": (r"(root with op<arith.(addi|subi|muli)>.*);", rf"\1{_KEPT}"),
}
# The flag of the root, and that of the ops under it. On a division, any means `exact`.
FLAGS = [
    ("none", "none"),
    ("nsw", "none"),
    ("nuw", "none"),
    ("none", "nsw"),
    ("none", "nuw"),
]
EDGES = [0, 1, 2, 3, 8, 64, 127, 128, 129, 254, 255]


@pytest.fixture(scope="module")
def mutants(checkout):
    """From a new name to the kind of mutation, the rule's old name, and the new rule."""
    folder = checkout / "dsl" / "std" / "simplify"
    library = "".join(path.read_text() for path in sorted(folder.glob("*.pdll")))
    found = []
    for name in SHAPES:
        rule = re.search(rf"(?ms)^(Pattern|Fold) {name}\b.*?(^\}}|;(?=\n\n))", library)[
            0
        ]
        for kind, (where, change) in MUTATIONS.items():
            for site in re.finditer(where, rule):
                new = change(site) if callable(change) else site.expand(change)
                found.append(
                    (kind, name, rule[: site.start()] + new + rule[site.end() :])
                )
    return {f"M{n}": m for n, m in enumerate(random.Random(5).sample(found, 50))}


def function_for(shape, constants, flags):
    lines, names = [], {"x": "%x", "y": "%y"}

    def emit(node, flag=flags[1]):
        key = ast.unparse(node)
        if key not in names:
            if isinstance(node, ast.Call):
                name, operands = node.func.id, list(map(emit, node.args))
                settings = ""
                if name in (*model.WRAPPING, "shli"):
                    settings = f"overflowFlags = #arith.overflow<{flag}>"
                elif name in ("divsi", "divui") and flag != "none":
                    settings = "isExact"
            else:
                name, operands = "constant", []
                settings = f"value = {constants.get(key, key)} : i8"
            names[key] = f"%v{len(lines)}"
            lines.append(
                f'{names[key]} = "arith.{name}"({", ".join(operands)}) <{{{settings}}}>'
                f" : ({', '.join(['i8'] * len(operands))}) -> i8\n"
            )
        return names[key]

    result = emit(ast.parse(shape, mode="eval").body, flags[0])
    return parse_ir(
        f'"a.function"() ({{\n^bb0(%x: i8, %y: i8):\n{"".join(lines)}'
        f'"a.return"({result}) : (i8) -> ()\n}}) : () -> ()'
    ).walk()[1]


def is_wrong(rules, shape, flags, numbers):
    """Whether any constants, flags and inputs show it."""
    leaves = set(re.findall(r"\b[cdxy]\b", shape))
    fixed = sorted(leaves & {"c", "d"})
    inputs = [[*numbers, model.POISON] if leaf in leaves else [0] for leaf in "xy"]
    for *values, flag in product(*[numbers] * len(fixed), flags):
        old = function_for(shape, dict(zip(fixed, values, strict=True)), flag)
        new = old.clone()
        root = new.regions[0].blocks[0].ops[-2]
        if not apply_to_ops([root], rules, strictness="existing").applied:
            continue
        for arguments in product(*inputs):
            with suppress(model.UndefinedBehaviour):
                (expected,) = model.run(old, arguments)
                try:
                    if not model.refines(*model.run(new, arguments), expected):
                        return True
                except model.UndefinedBehaviour:
                    return True
    return False


def test_the_prover_and_brute_force_agree(mutants):
    text = '#include "std/simplify/helpers.pdll"\n' + "\n".join(
        rule.replace(old, name, 1) for name, (_, old, rule) in mutants.items()
    )
    program = check(Source(text, "mutants.pdll"))
    rules = [rule for rule in program.rules if rule.name in mutants]
    types = [parse_type("i8")]
    refuted = []
    for verdict in verify(
        program, rules, compile_alone, types=types, timeout=60, jobs=1
    ):
        kind, old, rule = mutants[verdict.rule.name]
        # Where a rule reads no flag, one could only excuse it.
        flags = FLAGS if re.search("Flags|isExact", rule) else FLAGS[:1]
        compiled = compile_alone(program, verdict.rule)
        wrong = any(
            is_wrong(compiled, SHAPES[old], flags, n) for n in (EDGES, range(256))
        )
        assert verdict.word == ("refuted" if wrong else "proved"), rule
        refuted += [kind] * wrong
    assert len(refuted) >= 30
    assert set(refuted) == MUTATIONS.keys()
