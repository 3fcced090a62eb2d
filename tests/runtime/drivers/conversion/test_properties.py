import random

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Listener,
    RegraftError,
    analyze_conversion,
    apply_conversion,
    apply_one_shot,
    parse_ir,
    print_ir,
    verify,
)
from tests.support.converting import converted, function, snapshot

PATTERNS = """
Op t.loop(inits: ValueRange) regions(body) -> (results: TypeRange);
illegal dialect high; illegal dialect mid; legal dialect low;
Pattern => replace op<high.one>(xs: ValueRange) with op<low.one>(xs);
Pattern => replace op<high.two>(xs: ValueRange) with op<mid.two>(xs);
Pattern {
  let root = op<mid.two>(xs: ValueRange);
  rewrite root with { op<high.one>(xs); replace root with op<low.two>(xs); };
}
Pattern {
  let root = op<high.copy>(x: Value) -> (t: Type);
  where type_of(x) == t;
  replace root with x;
}
Pattern => replace op<high.copy>(xs: ValueRange) with op<low.copy>(xs);
"""
DEAD_END = """
Pattern with benefit(9) {
  let root = op<high.two>(xs: ValueRange);
  rewrite root with { op<high.one>(xs); replace root with op<mid.stuck>(xs); };
}"""
CONVERT = """
convert type<"index"> to type<"i32">;
convert type<"i64"> to (type<"i32">, type<"i8">);
convert type<"i1"> to ();
"""
TYPE_RULES = {
    "plain": "",
    "casts": CONVERT,
    "some": f"{CONVERT} retype op<func.func | func.return>;",
    "all": f"{CONVERT} retype op<func.func | func.return | t.br | t.loop | t.other>;",
}
TYPES = ["index", "i64", "i1", "i32"]


def program(seed):
    """A function of several blocks, out of order, with nested regions."""
    rng, numbers = random.Random(seed), iter(range(10_000))

    def fresh():
        return f"%v{next(numbers)}", rng.choice(TYPES)

    def call(name, operands, middle="", result=""):
        names, types = (", ".join(pair[i] for pair in operands) for i in (0, 1))
        return f'"{name}"({names}){middle} : ({types}) -> ({result})\n'

    def ops(values, depth):
        text = ""
        for _ in range(rng.randrange(1, 6)):
            name = rng.choice(
                ["high.one", "high.two", "high.copy", "t.other", "t.loop"]
            )
            operands, result = rng.choices(values, k=rng.randrange(3)), fresh()
            region = ""
            if name == "t.loop":
                inner = fresh()
                body = ops([*values, inner], depth + 1) if depth < 2 else ""
                region = f" ({{ ^bb0({inner[0]}: {inner[1]}):\n{body} }})"
            text += f"{result[0]} = {call(name, operands, region, result[1])}"
            values.append(result)
        return text

    values, blocks, label = [("%a", "index"), ("%b", "i64")], [], ""
    for number in range(rng.randrange(3)):
        text, passed = ops(values, 0), rng.choice(values)
        blocks.append(label + text + call("t.br", [passed], f"[^b{number}]"))
        values.append((fresh()[0], passed[1]))
        label = f"^b{number}({values[-1][0]}: {passed[1]}):\n"
    blocks.append(label + ops(values, 0) + call("func.return", values[-1:]))
    body = "".join([blocks[0], *reversed(blocks[1:])])
    return function(f"%a: index, %b: i64 -> {values[-1][1]}", body)


def assert_branches_fit(text):
    for op in parse_ir(text).walk():
        for block in op.successors:
            assert [v.type for v in op.operands] == [v.type for v in block.arguments]


@pytest.mark.parametrize("types", TYPE_RULES)
def test_the_drivers_agree_and_neither_dead_ends_nor_listeners_show(types):
    rules = parse_rules(PATTERNS + TYPE_RULES[types])
    with_dead_end = parse_rules(PATTERNS + DEAD_END + TYPE_RULES[types])
    for seed in range(40):
        text = program(seed)
        expected = converted(apply_conversion, rules, text)
        assert "high." not in expected
        assert types != "all" or "cast" not in expected
        assert_branches_fit(expected)
        assert converted(apply_one_shot, rules, text) == expected, seed
        assert converted(apply_one_shot, rules, text, listener=Listener()) == expected
        assert converted(apply_conversion, with_dead_end, text) == expected, seed


@pytest.mark.parametrize("types", TYPE_RULES)
def test_analysis_and_failure_change_nothing(types):
    rules = parse_rules(PATTERNS + DEAD_END + TYPE_RULES[types])
    for seed in range(25):
        module = parse_ir(program(seed))
        before = snapshot(module)
        twos = {op for op in module.walk() if op.name == "high.two"}
        assert twos <= set(analyze_conversion(module, rules))
        assert twos.isdisjoint(analyze_conversion(module, rules, driver="one-shot"))
        if types in ("plain", "casts"):
            with pytest.raises(RegraftError, match=r"legalize operation 'func\.func'"):
                apply_conversion(module, rules, mode="full")
        assert snapshot(module) == before, seed
        if twos:
            with pytest.raises(RegraftError, match=r"legalize operation 'mid\.stuck'"):
                apply_one_shot(module, rules)
            verify(module, rules)
            assert_branches_fit(print_ir(module))
