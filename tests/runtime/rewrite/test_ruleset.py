import pytest

from regraft.runtime import Mismatch, OpDefinition, Rewriter, RuleSet, apply_greedy
from tests.support.rewriting import Program, fold, pattern, rename, rules


def idle(op, rewriter):
    return None


def names(members):
    return [rule.name for rule in members]


def test_folds_go_first_then_benefit_then_size_then_order():
    members = [
        pattern("a", idle, "First"),
        pattern(None, idle, "Any"),
        pattern("b", idle, "Other"),
        pattern("a", idle, "Large", size=2),
        pattern("a", idle, "Best", benefit=1),
        fold("a", idle, "Fold"),
    ]
    found = names(rules(*members).candidates("t.a"))
    assert found == ["Fold", "Best", "Large", "First", "Any"]


def test_a_member_that_comes_twice_counts_once():
    one, two = rename("a", "b"), rename("b", "c")
    assert names(RuleSet([one, RuleSet([two, one]), two])) == ["a_to_b", "b_to_c"]


def test_without_takes_whole_tables_and_leaves_the_original():
    whole = RuleSet(pattern("a", idle, name) for name in ["Low[x]", "Low[y]", "Keep"])
    assert names(whole.without("Low").candidates("t.a")) == ["Keep"]
    assert names(whole.without("Low[x]")) == ["Low[y]", "Keep"]
    assert len(names(whole)) == 3
    with pytest.raises(
        ValueError, match="no rule is called 'Kep'; did you mean 'Keep'"
    ):
        whole.without("Kep")


def test_definitions_of_one_op_are_merged():
    inner = RuleSet(definitions=[OpDefinition("t.a", traits="pure", attributes=["m"])])
    outer = RuleSet([inner], definitions=[OpDefinition("t.a", attributes=["n"])])
    merged = outer.definitions["t.a"]
    assert (merged.traits, merged.attributes) == ({"pure"}, {"m", "n"})
    assert inner.definitions["t.a"].attributes == {"m"}


def screened(rule, key):
    def matcher(op, rewriter):
        return (rule,) if op.get_attr(key) else ()

    return RuleSet([rule], matchers={"t.a": matcher})


def test_a_matcher_speaks_only_for_the_rules_of_its_own_set():
    p = Program("a b; a c; a b c; a")
    sets = screened(rename("a", "b"), "b"), screened(rename("a", "c"), "c")
    apply_greedy(p.module, [*sets, rename("a", "d")])
    p.expect("b; c; b; d")


def test_a_disabled_rule_stays_off_when_its_matcher_lists_it():
    p = Program("a b")
    assert not apply_greedy(
        p.module, screened(rename("a", "b"), "b").without("a_to_b")
    ).changed


def test_bad_members():
    with pytest.raises(TypeError, match="is not a Pattern, Fold, Materializer"):
        RuleSet([idle])
    with pytest.raises(TypeError, match="the roots of 'Bad' must be a tuple"):
        RuleSet([type("Bad", (rename("a", "b"),), {"roots": "t.a"})])


def test_explain_edits_nothing():
    p, rewriter = Program("a; b"), Rewriter()
    assert rename("a", "b")().explain(p["a"], rewriter) is None
    assert rename("a", "b")().explain(p["b"], rewriter).test == "the op is 't.a'"
    assert (
        pattern("a", idle)().explain(p["a"], rewriter).test == "the rule accepts the op"
    )
    why = Mismatch(2, "it has an operand")
    assert pattern("a", lambda *_: why)().explain(p["a"], rewriter) is why
    p.expect("a; b")


def test_a_step_without_a_place_is_at_the_one_before():
    rule = pattern("a", idle, places={0: "C:/r.pdll:1:2", 3: "C:/r.pdll:4"})()
    assert rule.place(2)[:3] == ("C:/r.pdll", 1, 2)
    assert rule.place(5)[:3] == ("C:/r.pdll", 4, 0)
