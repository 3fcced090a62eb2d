"""Any text is a rule file, or gets a located error."""

from hypothesis import given

from regraft.codegen.compiling import code_of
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


@given(mutants(SEEDS))
def test_the_parser_and_the_checker(text):
    source = Source(text, "fuzz.pdll")
    program = check(source, to_run=True)
    assert_located([*program.diagnostics, *lint(program)])
    if not parse_file(source)[1]:
        tidy = formatted(source)
        assert formatted(Source(tidy)) == tidy
    if not program.failed:
        assert isinstance(run_code(code_of(program), source.name).RULES, RuleSet)
