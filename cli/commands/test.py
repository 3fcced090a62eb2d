"""`regraft test`."""

from __future__ import annotations

import click

from regraft.cli.common.options import (
    ReaderOptions,
    RuleOptions,
    reader_options,
    rule_options,
)
from regraft.codegen.project import Project


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--update",
    is_flag=True,
    help="Write each test's actual result into its rule file, as the expected one.",
)
@click.option(
    "-k",
    "words",
    metavar="TEXT",
    multiple=True,
    help="Run only the tests with TEXT in their name. May be repeated.",
)
@reader_options
@rule_options
def test(
    paths: tuple[str, ...],
    update: bool,
    words: tuple[str, ...],
    syntax: ReaderOptions,
    reading: RuleOptions,
) -> int:
    """Run the Test blocks of rule files, and list the rules that no test fires.

    A PATH is a .pdll file, or a folder to search for rule files with tests.
    """
    from regraft.cli.testing.finding import files_to_test
    from regraft.cli.testing.session import Session

    # Refuse --mlir-opt with --bindings once here, rather than again for each file.
    syntax = syntax.chosen(Project())
    return Session(reading, syntax, words, update=update).run(files_to_test(paths))
