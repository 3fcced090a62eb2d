"""On random rules with every kind of guard and choice, no verdict contradicts brute force."""

import random
from collections import Counter

import pytest

from regraft.cli.review.proofs import compile_alone
from regraft.dsl import check
from regraft.dsl.prover.proving import verify
from regraft.runtime import parse_type
from regraft.runtime.support.diagnostics import Source
from tests.dsl.prover.random_rules import PRELUDE, REWRITES, draw_rule, miscompiled


@pytest.mark.parametrize(
    "rounds", [6, pytest.param(60, marks=pytest.mark.slow)], ids=["few", "many"]
)
@pytest.mark.parametrize("choices", [False, True], ids=["guards", "choices"])
def test_no_verdict_contradicts_brute_force(rounds, choices):
    chance = random.Random(rounds)
    drawn = {
        f"R{n}": draw_rule(f"R{n}", rewrite, chance, choices=choices)
        for n, rewrite in enumerate([*REWRITES] * rounds)
    }
    text = PRELUDE + "".join(rule.text for rule in drawn.values())
    program = check(Source(text, "random.pdll"))
    assert [d for d in program.diagnostics if d.severity == "error"] == []
    rules = [rule for rule in program.rules if rule.name in drawn]
    words = Counter()
    for verdict in verify(
        program, rules, compile_alone, types=[parse_type("i2")], timeout=60, jobs=1
    ):
        rule = drawn[verdict.rule.name]
        wrong = miscompiled(rule, compile_alone(program, verdict.rule))
        allowed = ("refuted" if wrong else "proved", "unknown")
        assert verdict.word in allowed, f"{rule.text}{wrong}"
        assert "the prover failed" not in str(verdict), rule.text
        words[verdict.word] += 1
    assert min(words["proved"], words["refuted"]) > len(drawn) / 4
