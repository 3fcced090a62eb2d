"""Putting casts off changes nothing. A listener has them built at once, for comparison."""

import random

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import (
    Listener,
    Pattern,
    RegraftError,
    RuleSet,
    apply_conversion,
    parse_ir,
    print_ir,
)
from regraft.runtime.drivers.conversion.driver import Expendable
from regraft.runtime.rewrite.casts import Casts
from tests.support.converting import both_drivers, converted, function, snapshot

COMMON = """
illegal dialect high, mid; legal dialect low;
convert type<"index"> to type<"i64">;
convert type<"i8"> to type<"i32">;
Pattern Plain => replace op<high.a>(xs: ValueRange) with op<low.a>(xs);
"""
# Each is tried before `Rest`, with what it sees.
PATTERNS = [
    ("root", "=> replace op<high.b>(x: Value, y: Value) with op<low.swapped>(y, x);"),
    ("root", "=> replace op<high.c>(xs: ValueRange) with op<mid.c>(xs);"),
    ("root", "=> replace op<high.d>(xs: ValueRange) with op<mid.stuck>(xs);"),
    ("root", "=> replace op<high.k> {value = c: Attr} with op<low.k> {value = c};"),
    (
        "root",
        """=> replace op<high.e>(x: Value, xs: ValueRange)
             with op<low.e>(op<high.a>(x) -> (type<"index">), x, xs);""",
    ),
    (
        "types",
        """=> replace op<high.d>(x: Value<type<"index">>, xs: ValueRange)
             with op<low.wide>(xs, x);""",
    ),
    (
        "types",
        """=> replace op<mid.c>(x: Value<t: Type>, y: Value<t>) with op<low.alike>(x, y);""",
    ),
    (
        "types",
        """{ let root = op<high.c>(x: Value, xs: ValueRange);
             where type_of(x) == type<"i64">;
             replace root with op<low.was_i64>(xs); }""",
    ),
    ("all", "=> replace op<high.f>(op<low.a>(xs: ValueRange)) with op<low.fused>(xs);"),
    (
        "all",
        """=> replace op<high.f>(op<high.k> {value = c: Attr}, xs: ValueRange)
             with op<low.immediate>(xs) {value = c};""",
    ),
    (
        "all",
        """{ let root = op<high.g>(x: Value, xs: ValueRange);
             where has_one_use(x);
             replace root with op<low.last>(x); }""",
    ),
    ("all", "=> replace op<high.g>(x: Value) with op<low.raw>(original(x));"),
    ("all", "=> replace op<high.h>(x: Value<t: Type>) -> (t) with x;"),
]
REST = """
for Name in [high.b, high.c, high.d, high.e, high.f, high.g, high.h, high.k, mid.c] {
  Pattern Rest with benefit(0) => replace op<Name>(xs: ValueRange) with op<low.rest>(xs);
}
"""
EXTRAS = [
    "retype op<func.func | func.return | t.loop>;",
    "retype op<t.other>;",
    "retype op<low.rest | mid.c>;",
    "retype op<high.a>; illegal op<high.a>;",
    "legal root: Op<low.a> where len(operands(root)) < 9;",
    'convert type<"f64"> to (type<"f32">, type<"i64">);',
    'convert type<"i16"> to type<"i8">;',
    "materialize source(vs: ValueRange, t: Type) => op<low.back>(vs) -> (t);",
]
TYPES = ["index", "index", "index", "i64", "i8", "i32", "f64", "i16"]
NAMES = [*(f"high.{letter}" for letter in "aaabccdefghk"), "t.other", "low.x", "t.loop"]


def rules_for(rng):
    chosen = [f"Pattern with benefit(5) {p}" for _, p in PATTERNS if rng.random() < 0.6]
    chosen += [extra for extra in EXTRAS if rng.random() < 0.35]
    return parse_rules("\n".join([COMMON, *chosen, REST]))


def program(rng):
    numbers = iter(range(10_000))

    def ops(values, count):
        text = ""
        for _ in range(count):
            name, middle = rng.choice(NAMES), ""
            operands = rng.choices(values[-5:], k=rng.randrange(4))
            types = rng.choices(TYPES, k=rng.choice([0, 1, 1, 1, 1, 2]))
            results = [(f"%v{next(numbers)}", type) for type in types]
            if name == "high.k":
                operands, middle = [], f" {{value = {rng.randrange(9)}}}"
            elif count > 3 and (name == "t.loop" or rng.random() < 0.05):
                inner = f"%v{next(numbers)}"
                body = ops([*values, (inner, "index")], 3)
                middle = f" ({{ ^bb0({inner}: index):\n{body} }})"
            names, taken = (", ".join(pair[i] for pair in operands) for i in (0, 1))
            text += ", ".join(pair[0] for pair in results) + " = " * bool(results)
            text += f'"{name}"({names}){middle} : ({taken}) -> ({", ".join(types)})\n'
            values += results
        return text

    body = ops([("%a", "index"), ("%b", "i8")], 14)
    return function("%a: index, %b: i8 ->", f'{body}"func.return"() : () -> ()')


def outcome(convert, rules, text, **options):
    module = parse_ir(text, "input")
    try:
        applied = convert(module, rules, **options).applied
    except RegraftError as error:
        applied = str(error)
    return applied, print_ir(module, locations=True)


def assert_same_either_way(convert, seed):
    rng = random.Random(seed)
    rules = rules_for(rng)
    for _ in range(15):
        text = program(rng)
        expected = outcome(convert, rules, text, listener=Listener())
        assert outcome(convert, rules, text) == expected, text


@both_drivers
@pytest.mark.parametrize("seed", range(6))
def test_the_result_is_the_same_as_with_every_cast_built(convert, seed, monkeypatch):
    monkeypatch.setattr("regraft.runtime.rewrite.owed_casts._FEW_DEBTS", seed)
    assert_same_either_way(convert, seed)


def test_a_log_that_is_dropped_still_serves_the_search(monkeypatch):
    monkeypatch.setattr("regraft.runtime.drivers.conversion.rollback._SHORT_LOG", 0)
    rng, compared = random.Random(2), 0
    rules = rules_for(rng)
    for _ in range(15):
        text, transaction = program(rng), Expendable()
        expected = outcome(apply_conversion, rules, text)
        found = outcome(apply_conversion, rules, text, transaction=transaction)
        assert found[0] == expected[0]
        if not isinstance(found[0], str):
            assert found == expected
            compared += 1
    assert compared
    transaction = Expendable()
    apply_conversion(parse_ir(CHAIN), parse_rules(COMMON), transaction=transaction)
    assert len(transaction._log) < 10


def test_a_failure_gives_values_their_types_back():
    rng = random.Random(0)
    rules = rules_for(rng)
    for _ in range(15):
        module = parse_ir(program(rng) + '\n"mid.stuck"() : () -> ()')
        before = snapshot(module)
        with pytest.raises(RegraftError, match=r"mid\.stuck"):
            apply_conversion(module, rules)
        assert snapshot(module) == before


def test_what_each_pattern_sees():
    text = "".join(f"Pattern P{n} {p}\n" for n, (_, p) in enumerate(PATTERNS))
    sees = {rule.name: rule.sees for rule in parse_rules(COMMON + text)}
    assert [sees[f"P{n}"] for n in range(len(PATTERNS))] == [s for s, _ in PATTERNS]


CHAIN = function(
    "%v0: i64 ->",
    "".join(
        f'%v{n + 1} = "high.a"(%v{n}) : ({"index" if n else "i64"}) -> index\n'
        for n in range(20)
    )
    + '"t.use"(%v20) : (index) -> ()',
)


@both_drivers
def test_only_the_cast_that_stays_is_built(convert, monkeypatch):
    built, link = [], Casts.link
    monkeypatch.setattr(Casts, "link", lambda *given: built.append(link(*given)))
    result = converted(convert, parse_rules(COMMON), CHAIN)
    assert len(built) == result.count("unrealized_conversion_cast") == 1


@both_drivers
def test_a_value_that_python_code_keeps_has_its_type_throughout(convert):
    module = parse_ir(CHAIN)
    kept = [op.results[0] for op in module.walk() if op.name == "high.a"]
    seen = []

    class Look(Pattern):
        roots = ("t.use",)

        def match_and_rewrite(self, root, rewriter):
            seen.extend(str(value.type) for value in kept)
            return False

    convert(module, RuleSet([parse_rules(COMMON), Look]))
    assert set(seen) == {"index"}
