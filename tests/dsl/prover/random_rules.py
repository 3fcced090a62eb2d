"""Random small rules on `i2`, and brute force that tells whether one is wrong.

Nothing here uses the prover. In an expression such as `subi(x, addi(y, c))`, the leaves
`x`, `y` and `z` are any values, and `c` and `d` are constants. The matched ops are called
`v0`, `v1` and so on, from the root down, and the attribute of `v1` is `a1`.
"""

import ast
import re
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from regraft.runtime import apply_to_ops, functions, parse_ir
from tests.support import arith_model as model

PRELUDE = """
#include "std/arith.pdll"
Op ub.poison() {value: Attr} -> (result: Type) with pure, constant;
Op toy.least(a: Value, b: Value) {sign: Attr} -> (result: Type) with pure, same_type;
Semantics op<toy.least>(a: Value, b: Value) {sign = s: Attr} {
  let less = 2 if s == enum_attr("toy.sign", ["signed"]) else 6;
  let test = op<arith.cmpi>(a, b) {predicate = int_attr(less, type<"i64">)};
  return op<arith.select>(test, a, b);
}
Constraint IsZero(v: Value) { v is constant(n: Attr); where unsigned(n) == 0; }
Function Low(n: Attr) -> Int => unsigned(n) & 1;
"""
_FLAGS = [f"#arith.overflow<{flag}>" for flag in ("none", "nsw", "nuw", "nsw, nuw")]
_SIGNS = ["#toy.sign<signed>", "#toy.sign<unsigned>", "unit", "1"]
# The attribute that a rule may read of an op, and the values that it may have.
_SETTINGS = {
    "muli": ("overflowFlags", _FLAGS),
    "cmpi": ("predicate", list(map(str, range(10)))),
    "least": ("sign", _SIGNS),
}

# What is matched, what replaces it, and guards that make that right or nearly so.
REWRITES = {
    "subi(x, y) -> 0": "x == y; IsZero(x) and IsZero(y); contains([y], x)",
    "addi(x, y) -> x": "IsZero(y); IsZero(x); x == y and IsZero(x)",
    "subi(xori(x, y), xori(x, z)) -> 0": "y == z; v1 == v2; has_one_use(x); has_one_use(z)",
    "addi(andi(x, y), andi(x, z)) -> 0": "has_one_use(x) or IsZero(x); IsZero(x)",
    "addi(x, c) -> x": 'c == attr<"0 : i2">; c != attr<"1 : i2">; not is_int_attr(c)',
    "muli(x, c) -> x": "unsigned(c) == 1; Low(c) == 1; c == int_attr(5, type_of(x))",
    "muli(x, c) -> shli(x, 1)": "is_pow2(unsigned(c)) and signed(c) < 0; signed(c) < 0",
    "subi(c, d) -> 0": "c == d; Low(c) == Low(d); max(signed(c), signed(d)) == -2",
    "andi(c, d) -> c": "all([unsigned(n) == 3 for n in [d]]); bits(c) & ~bits(d) == 0",
    "divui(muli(x, y), y) -> x": 'has_flag(a1, "nuw"); has_flag(a1, "nsw")',
    "divsi(muli(x, y), y) -> x": 'a1 == enum_attr("arith.overflow", ["nsw"]); x == y',
    "shli(shrui(x, y), y) -> x": 'has_attr(v1, "isExact"); IsZero(y); has_one_use(v1)',
    "least(x, y) -> minui(x, y)": 'a0 != enum_attr("toy.sign", ["signed"]); x == y; '
    'a0 != attr<"unit">; a0 == attr<"#toy.sign<unsigned>">',
    "least(x, y) -> minsi(x, y)": 'a0 == attr_from("#toy.sign<" + "signed>"); '
    'has_flag(a0, "signed"); not is_int_attr(a0)',
    "select(cmpi(x, y), x, y) -> minui(x, y)": "contains([6, 7], signed(a1)); "
    "signed(a1) >= 6; x == y",
    "select(cmpi(x, x), y, c) -> addi(y, subi(c, c))": "signed(a1) == 0; "
    "signed(a1) == 0 and is_int_attr(c)",
}
# Guards for any rule that has their variables.
GUARDS = [
    "x != y",
    "has_one_use(x)",
    "has_one_use(v1)",
    "is_unused(x)",
    "is_block_argument(x)",
    "in_same_block(v0, v1)",
    "IsZero(x)",
    "width(type_of(v0.0)) > 2",
    'type_of(v0.0) == type<"i2">',
    'starts_with(name_of(v0), "toy")',
    "signed(c) < 0",
    "6 / signed(c) > 2",
    "(signed(c) if Low(c) == 0 else 1) == 0",
    "float(signed(c)) * 0.5 == 0.5",
    "[3, 0, 2][unsigned(c)] == 0",
    'kind_of(c) == "integer"',
    'text(c) == "0 : i2"',
    "has_type(c)",
    "c != d",
]
_JOINS = [
    "{0}",
    "{0}",
    "{0} and {1}",
    "{0} and not {1}",
    "{0} or {1}",
    "{0} or not {1}",
]
_JOINS += ["{0} or {1} and {2}", "{0} if {1} else {2}"]
# Ways to make the replacement `{new}` depend on the guards from inside the rewrite.
# `{copy}` is a new op with the value of the root.
_CHOICES = [
    "if {0} {{ replace v0 with {new}; }}",
    "if {0} {{ replace v0 with {new}; }} else {{ replace v0 with {copy}; }}",
    "if not {0} {{ replace v0 with {copy}; }} else if {1} {{ replace v0 with {new}; }}",
    "if {1} {{ replace v0 with {new}; }} else {{ where {0}; replace v0 with {new}; }}",
    "let w: Value = {new} if {0} else {copy}; replace v0 with w;",
    "var w: Value = {copy}; if {0} {{ w = {new}; }} replace v0 with w;",
    (
        "var w: Value = {new}; let u = w; if not {0} {{ w = {copy}; }} "
        "replace v0 with (u if {1} else w);"
    ),
    "var ok = {1}; if {0} {{ ok = true; }} replace v0 with {new}; where ok;",
    "var w: Value = {new}; where {0} and type_of(w) == type_of(v0.0); replace v0 with w;",
    (
        "var w: Value = {copy}; if {0} or is_block_argument(w) {{ w = {new}; }} "
        "replace v0 with w;"
    ),
]


class Rule(NamedTuple):
    matched: ast.Call
    text: str


def _op_name(node):
    return "toy.least" if node.func.id == "least" else f"arith.{node.func.id}"


def _ops(node):
    return [each for each in ast.walk(node) if isinstance(each, ast.Call)]


def _leaves(node, among):
    return sorted(set(re.findall(rf"\b[{among}]\b", ast.unparse(node))))


def draw_rule(name, rewrite, chance, *, choices=False):
    matched, built = (ast.parse(s, mode="eval").body for s in rewrite.split(" -> "))
    ops = _ops(matched)
    lines = [f"let {leaf}: Value;" for leaf in _leaves(matched, "xyz")]
    lines += [f"let k{n} = constant({n}: Attr);" for n in _leaves(matched, "cd")]

    def spelled(node):
        if node in ops:
            return f"v{ops.index(node)}"
        if isinstance(node, ast.Call):
            return f"op<{_op_name(node)}>({', '.join(map(spelled, node.args))})"
        if isinstance(node, ast.Constant):
            return f"constant<arith>(int_attr({node.value}, type_of(v0.0)))"
        return f"k{node.id}" if node.id in "cd" else node.id

    for index, op in reversed(list(enumerate(ops))):
        operands = ", ".join(map(spelled, op.args))
        setting = _SETTINGS.get(op.func.id)
        read = f" {{{setting[0]} = a{index}: Attr}}" if setting else ""
        lines.append(f"let v{index} = op<{_op_name(op)}>({operands}){read};")
    variables = r"\b(?:[xyzcd]|v\d)\b"
    bound = set(re.findall(variables, " ".join(lines)))
    telling = REWRITES[rewrite].split("; ")
    others = [g for g in GUARDS if bound.issuperset(re.findall(variables, g))]
    guards = [chance.choice(telling), *chance.sample(others + telling, 2)]
    guards = [f"({guard})" for guard in guards]
    if choices:
        # A rewrite can call a constraint only in a `where`, so the match asks it.
        for leaf in sorted(set(re.findall(r"IsZero\((\w)\)", " ".join(guards)))):
            lines.append(f"let zero_{leaf} = IsZero({leaf}) or false;")
        guards = [re.sub(r"IsZero\((\w)\)", r"zero_\1", guard) for guard in guards]
        key = _SETTINGS.get(matched.func.id)
        copy = f"op<{_op_name(matched)}>({', '.join(map(spelled, matched.args))})"
        copy += f" {{{key[0]} = a0}}" if key else ""
        body = chance.choice(_CHOICES).format(*guards, new=spelled(built), copy=copy)
        lines.append(f"rewrite v0 with {{ {body} }};")
    else:
        lines.append(f"where {chance.choice(_JOINS).format(*guards)};")
        lines.append(f"replace v0 with {spelled(built)};")
    option = chance.choice(["", "", " with commutative"])
    return Rule(matched, "\n  ".join([f"Pattern {name}{option} {{", *lines]) + "\n}\n")


def _choices(rule):
    """All that may differ between the functions that hold the matched expression."""
    guard = re.search("(?s)(where|let zero|rewrite).*", rule.text)[0]
    found = {"shared": [False, True]}
    for index, leaf in enumerate(_leaves(rule.matched, "xyz")):
        found[leaf] = [*"pqr"[: index + 1], *["0"] * ("IsZero" in guard)]
    for leaf in _leaves(rule.matched, "cd"):
        found[leaf] = [*"0123", "poison", "01", "12", "23", "30"]
    for index, op in enumerate(_ops(rule.matched)):
        if op.func.id in _SETTINGS:
            key, values = _SETTINGS[op.func.id]
            found[f"v{index}"] = [f"{key} = {value}" for value in values]
        elif op.func.id == "shrui":
            found[f"v{index}"] = ["", "isExact"]
    for name in re.findall(r"has_one_use\((\w+)\)", guard):
        found[f"use of {name}"] = [False, True]
    if "type_of" in guard or _leaves(rule.matched, "cd"):
        found["vectors"] = [False, True]
    if "is_block_argument" in guard:
        found["computed"] = [False, True]
    return found


def _function(matched, chosen):
    """If `shared`, ops that are alike are one op. `computed` hides each argument.

    A constant has a digit for each lane of a vector, or one for both.
    """
    lines, known, ops, named = [], {}, _ops(matched), {}
    vectors = chosen.get("vectors")

    def emit(name, operands=(), setting="", *, shared):
        types = ["i1" if name == "arith.select" else "i2", "i2", "i2"][: len(operands)]
        result = "i1" if name == "arith.cmpi" else "i2"
        text = f'"{name}"({", ".join(operands)}) <{{{setting}}}> '
        text += f": ({', '.join(types)}) -> {result}"
        if not shared or text not in known:
            known[text] = f"%v{len(lines)}"
            lines.append(f"{known[text]} = {text}")
        return known[text]

    def value(node):
        shared = chosen["shared"]
        if isinstance(node, ast.Call):
            name, operands = f"v{ops.index(node)}", list(map(value, node.args))
            made = emit(_op_name(node), operands, chosen.get(name, ""), shared=shared)
            named[name] = made, "i1" if node.func.id == "cmpi" else "i2"
        elif (name := node.id) in named:
            pass
        elif (leaf := chosen[name]) == "poison":
            named[name] = (
                emit("ub.poison", (), "value = #ub.poison", shared=shared),
                "i2",
            )
        elif leaf.isdigit():
            number = f"dense<[{leaf[0]}, {leaf[-1]}]>" if vectors else leaf[0]
            setting = f"value = {number} : i2"
            named[name] = emit("arith.constant", (), setting, shared=shared), "i2"
        elif chosen.get("computed"):
            named[name] = emit("arith.ori", [f"%{leaf}"] * 2, shared=True), "i2"
        else:
            named[name] = f"%{leaf}", "i2"
        return named[name][0]

    value(matched)
    used = [named[n] for n in named if n == "v0" or chosen.get(f"use of {n}")]
    values, types = map(", ".join, zip(*used, strict=True))
    text = (
        '"a.function"() ({\n^bb0(%p: i2, %q: i2, %r: i2):\n' + "\n".join(lines) + "\n"
        f'"a.return"({values}) : ({types}) -> ()\n}}) : () -> ()'
    )
    return re.sub(r"\bi[12]\b", r"vector<2x\g<0>>", text) if vectors else text


def _run(block, arguments):
    """The value of the root, or of its first lane."""
    values = dict(zip(block.arguments, arguments, strict=True))
    *ops, end = block.ops
    for op in ops:
        given = [values[operand] for operand in op.operands]
        if op.name == "arith.constant" and functions.is_shaped(op.results[0].type):
            found = functions.ints(op.get_attr("value"))[0] % 4
        elif op.name not in ("ub.poison", "toy.least"):
            found = model.evaluate(op, given)
        elif op.name == "ub.poison" or model.POISON in given:
            found = model.POISON
        elif str(op.get_attr("sign")) == _SIGNS[0]:
            found = min(given, key=lambda n: model.signed(n, 2))
        else:
            found = min(given)
        values[op.results[0]] = found
    return values[end.operands[-1]]


def miscompiled(rule, compiled):
    """A function whose meaning the compiled rule changes, or None."""
    choices = _choices(rule)
    picks = (dict(zip(choices, p, strict=True)) for p in product(*choices.values()))
    for text in dict.fromkeys(_function(rule.matched, chosen) for chosen in picks):
        function = parse_ir(text).walk()[1]
        old, new = (f.regions[0].blocks[0] for f in (function.clone(), function))
        if not apply_to_ops([new.ops[-2]], compiled, strictness="existing").applied:
            continue
        inputs = [[*range(4), model.POISON] if a.uses else [0] for a in old.arguments]
        for arguments in product(*inputs):
            with suppress(model.UndefinedBehaviour):
                expected = _run(old, arguments)
                try:
                    if not model.refines(_run(new, arguments), expected):
                        return text
                except model.UndefinedBehaviour:
                    return text
    return None
