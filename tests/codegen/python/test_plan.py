"""The merged trees: they change nothing but the time that matching takes."""

import random

import pytest

from regraft.codegen import compile_text, parse_rules
from regraft.runtime import Rewriter, RuleSet, apply_greedy, parse_ir, print_ir

ARITIES = {"t.add": 2, "t.mul": 2, "t.sub": 2, "t.neg": 1, "t.c": 0}
UNDEFINED = [f"u.op{n}" for n in range(8)]
DEFINITIONS = """
Op t.add(a: Value, b: Value) {k?: Attr} -> (r: Type) with commutative;
Op t.mul(a: Value, b: Value) {k: Attr = attr<"0 : i32">} -> (r: Type) with commutative;
Op t.sub(a: Value, b: Value) {k?: Attr} -> (r: Type);
Op t.neg(a: Value) {k?: Attr} -> (r: Type);
Op t.c() {k?: Attr} -> (r: Type);
"""


def random_op(rng, depth, variables, root=False):
    names = rng.choice(
        [[name] for name in ARITIES] * 2
        + [["t.add", "t.sub"], ["t.mul", "t.add"], []]
        + [[name] for name in (UNDEFINED[:1] if root else UNDEFINED)]
    )
    defined = bool(names) and names[0] in ARITIES
    count = ARITIES[names[0]] if defined else rng.randrange(3)
    operands = [random_value(rng, depth - 1, variables) for _ in range(count)]
    if not defined and rng.random() < 0.4:
        operands.insert(rng.randint(0, count), "_: ValueRange")
    text = f"op<{' | '.join(names)}>"
    if rng.random() < 0.9 or operands:
        text += f"({', '.join(operands)})"
    if rng.random() < 0.3:
        literal = f'k = attr<"{rng.randrange(8)} : i32">'
        text += f" {{{rng.choice([literal, literal, 'k = _: Attr', 'not k'])}}}"
    if rng.random() < 0.15:
        text += f' -> (type<"{rng.choice(["i32", "i64"])}">)'
    return text


def random_value(rng, depth, variables):
    if depth > 0 and rng.random() < 0.55:
        return f"{random_op(rng, depth, variables)}.0"
    if variables and rng.random() < 0.4:
        return rng.choice(variables)
    variables.append(f"v{len(variables)}")
    return f"{variables[-1]}: Value"


def random_rules(rng, count):
    rules = []
    for number in range(count):
        options = f"benefit({rng.randrange(3)})" + rng.choice(["", ", commutative"])
        root = random_op(rng, rng.randint(1, 3), [], root=True)
        rules.append(
            f"Pattern R{number} with {options} {{ let root = {root};"
            ' where not has_attr(root, "by");'
            f' rewrite root with {{ set root {{by = attr<"{number}">}}; }}; }}'
        )
    return DEFINITIONS + "\n".join(rules)


def random_ir(rng, count):
    values = [("%a", "i32"), ("%b", "i64")]
    lines = ['"t.body"() ({', "^bb0(%a: i32, %b: i64):"]
    for number in range(count):
        name = rng.choice([*ARITIES] * 3 + UNDEFINED)
        arity = (
            ARITIES[name]
            if name in ARITIES and rng.random() < 0.95
            else rng.randrange(4)
        )
        operands = rng.choices(values[-4:] + values[:1], k=arity)
        attribute = rng.choice(["", f"{{k = {rng.randrange(8)} : i32}}"])
        type = rng.choice(["i32", "i32", "i64"])
        names, types = (", ".join(v[side] for v in operands) for side in (0, 1))
        lines.append(f'%{number} = "{name}"({names}) {attribute} : ({types}) -> {type}')
        values.append((f"%{number}", type))
    return "\n".join([*lines, "}) : () -> ()"])


def parse_quietly(text):
    return parse_rules(text, on_warning=lambda warning: None)


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_equals_trying_rules_one_by_one(seed):
    rng = random.Random(seed)
    merged = parse_quietly(random_rules(rng, 90))
    text = random_ir(rng, 250)
    rewriter = Rewriter(merged)
    applying = left_out = 0
    for op in parse_ir(text).walk():
        matcher = merged.matcher(op.name)
        everything = merged.candidates(op.name)
        listed = (
            merged.candidates(op.name, matcher(op, rewriter)) if matcher else everything
        )
        expected = [rule for rule in everything if rule.explain(op, rewriter) is None]
        assert [rule for rule in listed if rule in expected] == expected
        applying += len(expected)
        left_out += len(everything) - len(listed)
    assert applying > 100
    assert left_out > 500

    one_by_one = RuleSet(list(merged), definitions=merged.definitions.values())
    modules = [parse_ir(text), parse_ir(text)]
    apply_greedy(modules[0], merged)
    apply_greedy(modules[1], one_by_one)
    assert print_ir(modules[0]) == print_ir(modules[1])


def shortlist(rules, text):
    """The names of the rules that the tree lists for the last op."""
    op = parse_ir(text).walk()[-1]
    return {rule.name for rule in rules.matcher(op.name)(op, Rewriter(rules))}


@pytest.mark.parametrize("tail", ["", "(x: Value)"], ids=["leaves", "branches"])
def test_many_answers_are_looked_up(tail):
    again = ", x" if tail else ", _: Value"
    text = "\n".join(
        f"Pattern R{n} => erase op<t.root>(op<t.leaf{n}>{tail}.0{again});"
        for n in range(9)
    )
    assert '"t.leaf8": ' in compile_text(text)
    ir = """%x = "t.x"() : () -> i32
            %0 = "t.leaf{}"(%x) : (i32) -> i32
            "t.root"(%0, %x) : (i32, i32) -> ()"""
    assert shortlist(parse_rules(text), ir.format(7)) == {"R7"}
    assert shortlist(parse_rules(text), ir.format(9)) == set()


def test_a_name_that_picks_the_rule_is_asked_alone():
    text = "\n".join(
        f"Pattern R{n} => erase op<t.root>(_: ValueRange, op<t.mid{n % 2}>(_: Value, op<t.leaf{n}>.0).0);"
        for n in range(20)
    )
    rules = parse_rules(text)
    assert '.name == "t.mid' not in compile_text(text)

    def ir(operands, middle):
        types = ", ".join(["i32"] * len(operands))
        return f"""%0 = "t.leaf7"() : () -> i32
            %1 = "t.mid{middle}"({", ".join(operands)}) : ({types}) -> i32
            "t.root"(%1) : (i32) -> ()"""

    assert shortlist(rules, ir(["%0"], 1)) == set()
    for middle, applied in ((0, {}), (1, {"R7": 1})):
        assert shortlist(rules, ir(["%0", "%0"], middle)) == {"R7"}
        assert (
            apply_greedy(parse_ir(ir(["%0", "%0"], middle)), rules).applied == applied
        )


def test_a_lone_rule_that_stays_at_its_root_has_no_tree():
    rules = parse_rules("Pattern => erase op<t.a>(x: Value, x);")
    assert rules.matcher("t.a") is None


def test_a_rule_stands_once_in_its_tree():
    # Each rule leaves open what all the others ask, so copies would be exponential.
    def rule(number):
        operands = ["_: Value"] * 12
        operands[number] = "op<t.leaf>.0"
        return f"Pattern R{number} => erase op<t.root>({', '.join(operands)});"

    module = compile_text("\n".join(map(rule, range(12))))
    assert module.count("found += ") == 12


@pytest.mark.parametrize("numbers", [[0], [-1, 255], range(-2, 4), range(-4, 8)])
@pytest.mark.parametrize("reading", ["signed", "unsigned"])
@pytest.mark.parametrize("second", ["_: Value", "op<t.c>.0"])
def test_the_number_in_an_attribute_picks_the_rule(numbers, reading, second):
    rules = parse_rules(
        "\n".join(
            f"Pattern R{index} {{ let root = op<t.root>(op<t.c> {{k = k: Attr}}.0, {second});"
            f" where {reading}(k) == {n}; erase root; }}"
            for index, n in enumerate(numbers)
        )
    )
    held = ["0 : i8", "-1 : i8", "255 : ui8", "true", "3 : index", "0.0 : f32", '"0"']
    held += ["dense<-1> : tensor<2xi8>", "dense<[0, 1]> : tensor<2xi8>"]
    picked = 0
    for named in [
        "",
        *(f"{{k = {k}}}" for k in held),
        *(f"<{{k = {k}}}>" for k in held),
    ]:
        ir = f'%0 = "t.c"() {named} : () -> i8\n"t.root"(%0, %0) : (i8, i8) -> ()'
        op = parse_ir(ir).walk()[-1]
        matching = {r.name for r in rules if r.explain(op, Rewriter(rules)) is None}
        assert shortlist(rules, ir) == matching
        picked += len(matching)
    assert picked
