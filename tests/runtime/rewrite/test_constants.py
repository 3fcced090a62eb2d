"""A rewriter remembers what local materializers answer, and nobody can tell."""

from regraft.codegen import parse_rules
from regraft.runtime import Listener, apply_greedy, parse_ir, print_ir

FOLDS = """
Fold A => fold op<a.f> {k = k: Attr} -> (_: Type) to k;
Fold B => fold op<b.f> {k = k: Attr} -> (_: Type) to k;
"""
MATERIALIZERS = """
Materializer a(value: Attr, t: Type) {
  where is_int_attr(value) and signed(value) < 2;
  return op<a.small> {value = value} -> (t);
}
Materializer a(value: Attr, t: Type) {
  where t != type<"i8">;
  return op<a.any> {value = value, of = type_attr(t)} -> (t);
}
Materializer b(value: Attr, t: Type) { return op<b.const> {value = value} -> (t); }
"""
CASES = [
    ("a", "1 : i32", "i32", "a.small"),
    ("b", "1 : i32", "i32", "b.const"),
    ("a", "2 : i32", "i32", "a.any"),
    ("a", "2 : i8", "i8", "a.f"),
    ("a", "unit", "i32", "a.any"),
    ("a", "unit", "i64", "a.any"),
    ("a", "unit", "i8", "a.f"),
]


def folded(rules, cases, **options):
    module = parse_ir(
        "\n".join(
            f'%{n} = "{dialect}.f"() {{k = {k}}} : () -> {type} loc("f":{n}:1)\n'
            f'"t.use"(%{n}) : ({type}) -> ()'
            for n, (dialect, k, type, _) in enumerate(cases)
        )
    )
    apply_greedy(module, rules, **options)
    built = [op for op in module.walk() if op.results]
    return print_ir(module), [op.name for op in built], [op.location for op in built]


def test_a_remembered_constant_is_the_one_that_the_rule_builds():
    rules = parse_rules(FOLDS + MATERIALIZERS)
    cases = [case for case in CASES for _ in range(3)] + CASES
    remembered = folded(rules, cases)
    assert remembered[1] == [name for *_, name in cases]
    assert folded(rules, cases, listener=Listener()) == remembered
    materializers = [*rules.materializers("a"), *rules.materializers("b")]
    for materializer in materializers:
        assert materializer.local
        materializer.local = False
    assert folded(rules, cases) == remembered


def test_a_materializer_with_a_native_is_asked_every_time():
    answers = iter([True, True, False, True, True, False, False])
    rules = parse_rules(FOLDS + """
        Constraint Likes(value: Attr);
        Materializer a(value: Attr, t: Type) {
          where Likes(value);
          return op<a.liked> {value = value} -> (t);
        }
        Materializer a(value: Attr, t: Type) { return op<a.other> -> (t); }
        """).with_natives({"Likes": lambda value: next(answers)})
    _, names, _ = folded(rules, CASES[:1] * 5)
    assert names == ["a.liked", "a.other", "a.liked", "a.other", "a.other"]


def test_a_materializer_of_two_ops_builds_both_every_time():
    rules = parse_rules(FOLDS + """
        Materializer a(value: Attr, t: Type) {
          return op<a.cast>(op<a.raw> {value = value} -> (t)) -> (t);
        }""")
    assert folded(rules, CASES[:1] * 3)[1] == ["a.raw", "a.cast"] * 3
