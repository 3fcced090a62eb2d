"""`regraft test`."""

from __future__ import annotations

import click

from regraft.cli.common.options import RuleOptions, mlir_opt_option, rule_options


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--update", is_flag=True, help="Write what each test gives into its rule file."
)
@click.option(
    "-k",
    "words",
    metavar="TEXT",
    multiple=True,
    help="Run only the tests with TEXT in their name. May be repeated.",
)
@mlir_opt_option
@rule_options
def test(
    paths: tuple[str, ...],
    update: bool,
    words: tuple[str, ...],
    mlir_opt: str | None,
    reading: RuleOptions,
) -> int:
    """Run the Test blocks of rule files, and list the rules that none fires.

    A PATH is a .pdll file, or a folder to search for those that have tests.
    """
    from regraft.cli.testing.finding import files_to_test
    from regraft.cli.testing.session import Session

    return Session(reading, mlir_opt, words, update=update).run(files_to_test(paths))
