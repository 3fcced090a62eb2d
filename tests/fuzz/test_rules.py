"""Any text is a rule file, or gets a located error."""

from pathlib import Path

import pytest
from hypothesis import given

from regraft.codegen.linking import code_of
from regraft.codegen.modules import run_code
from regraft.dsl import check
from regraft.dsl.formatting import formatted
from regraft.dsl.lints import lint
from regraft.dsl.syntax.parser import parse_file
from regraft.runtime import RuleSet
from regraft.runtime.support.diagnostics import Source
from tests.support.mutating import assert_located, examples, mutants

# Those that read `.td` files or import modules would start other programs.
SEEDS = [
    text
    for text in examples("pdll")
    if len(text) < 3000 and ".td" not in text and "import dialect" not in text
]
REWRITES = Path(__file__).with_name("rewrites.pdll").read_text().split("// -----\n")


@pytest.mark.parametrize("text", REWRITES, ids=range(len(REWRITES)))
def test_a_seed_is_sound(text):
    assert list(check(Source(text), to_run=True).diagnostics) == []


@given(mutants(SEEDS))
def test_the_parser_and_the_checker(text):
    assert_handled(text)


@given(mutants(REWRITES))
def test_choices_loops_and_regions(text):
    assert_handled(text)


def assert_handled(text):
    source = Source(text, "fuzz.pdll")
    program = check(source, to_run=True)
    assert_located([*program.diagnostics, *lint(program)])
    if not parse_file(source)[1]:
        tidy = formatted(source)
        assert formatted(Source(tidy)) == tidy
    if not program.failed:
        assert isinstance(run_code(code_of(program), source.name).RULES, RuleSet)
