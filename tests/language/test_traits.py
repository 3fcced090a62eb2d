"""`has_trait`, and what else an `Op` line can say of its op."""

import pytest

from regraft.codegen import parse_rules
from regraft.runtime import RegraftError, apply_greedy, parse_ir

KNOWN = """#include "std/scf.pdll"
#include "std/arith.pdll"
Trait Cheap;
Interface Looping;
Op toy.a() with commutative, traits(Cheap, Looping);
"""


def holds(condition, name, before=KNOWN):
    rule = f"""Pattern {{
      let root = op<> {{ask, not yes}};
      where {condition};
      rewrite root with {{ set root {{yes}}; }};
    }}"""
    module = parse_ir(f'%0 = "{name}"() {{ask}} : () -> i1\n"toy.use"(%0) : (i1) -> ()')
    apply_greedy(module, parse_rules(before + rule))
    return any(op.get_attr("yes") is not None for op in module.walk())


@pytest.mark.parametrize(
    ("name", "trait", "expected"),
    [
        ("arith.addi", "pure", True),
        ("arith.addi", "Pure", True),
        ("arith.divsi", "Pure", False),
        ("arith.divsi", "NoMemoryEffect", True),
        ("arith.addi", "AlwaysSpeculatable", True),
        ("arith.addi", "Elementwise", True),
        ("arith.subi", "Commutative", False),
        ("scf.for", "LoopLikeOpInterface", True),
        ("scf.if", "LoopLikeOpInterface", False),
        ("toy.a", "Cheap", True),
        ("toy.a", "Commutative", True),
        ("toy.undefined", "Cheap", False),
    ],
)
def test_has_trait(name, trait, expected):
    assert holds(f'has_trait(root, "{trait}")', name) == expected


def test_an_interface_is_also_a_constraint():
    assert holds("Looping(root)", "toy.a")
    assert holds("LoopLikeOpInterface(root)", "scf.while")
    assert not holds("Looping(root)", "scf.for")


def test_a_helper_can_take_the_name():
    before = KNOWN + "Constraint Has(o: Op, name: String) { where has_trait(o, name); }"
    assert holds('Has(root, "Cheap")', "toy.a", before)
    with pytest.raises(RegraftError, match="unknown trait 'Chep'"):
        holds('Has(root, "Chep")', "toy.a", before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'Pattern { let r = op<a.b>; where has_trait(r, "Elementwize"); erase r; }',
            "did you mean 'Elementwise'?",
        ),
        (
            "Pattern { let r = op<a.b>; where has_trait(r, name_of(r)); erase r; }",
            "as a string in quotes",
        ),
        (
            "Function F(o: Op) -> Bool => has_trait(o, name_of(o)); Pattern { let r = op<a.b>; where F(r); erase r; }",
            "as a string in quotes",
        ),
        ("Op a.b() with traits(Chep);", "unknown trait 'Chep'; did you mean 'Cheap'?"),
        ("Op a.b() with traits;", "expected 'traits(...)'"),
        ("Op a.b() with segments(regions);", "unknown kind of group"),
        ("Op a.b() with properties(k);", "unknown attribute 'k'"),
        ("Trait A {b};", "expected the form 'Trait"),
        ("Predicate P(self: Value);", "expected the form 'Predicate"),
    ],
)
def test_faults(text, message):
    with pytest.raises(RegraftError) as raised:
        parse_rules(KNOWN + text)
    assert message in str(raised.value)


def test_a_declared_attribute_is_not_discardable_though_it_is_no_property():
    rules = parse_rules("""Op toy.a() {k: Attr, maybe?: Attr} with properties();
    Pattern => replace root: Op<toy.a> with op<toy.b> {..discardable(root)};""")
    module = parse_ir('"toy.a"() {k, maybe, other} : () -> ()')
    apply_greedy(module, rules)
    assert list(module.walk()[-1].attributes) == ["other"]
