"""Groups of options that several commands share.

Each group hands its command one object, so a new option is added in one place.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NamedTuple

import click

from regraft.cli.common.streams import read_input
from regraft.cli.common.terminal import report
from regraft.codegen.compiling import Settings
from regraft.codegen.loading import UnknownGroup, load_source
from regraft.runtime.rewrite.ruleset import RuleSet

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class RuleOptions(NamedTuple):
    """For every command that reads rules."""

    include_dirs: tuple[str, ...]
    tblgen: str | None
    natives: str | None

    @property
    def settings(self) -> Settings:
        return Settings(self.include_dirs, self.tblgen)

    def load(self, path: str, group: str | None = None) -> RuleSet:
        """The rules at `path`, ready to run."""
        if self.natives:
            # A native may import its neighbours only when it is called.
            sys.path.append(os.getcwd())
        source = read_input(path)
        try:
            return load_source(source, self.settings, group, self.natives, report)
        except UnknownGroup as error:
            raise click.BadParameter(str(error), param_hint="--rules") from None


class IrOptions(NamedTuple):
    """For every command that reads and writes IR."""

    output: str
    generic: bool
    print_locations: bool
    mlir_opt: str | None
    stats: str | None
    split_input_file: bool
    verify_diagnostics: bool


def _group(name: str, bundle: Any, options: Sequence[Decorator]) -> Decorator:
    """A decorator that adds `options`, and passes them as one `bundle`, `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**values: Any) -> Any:
            values[name] = bundle(*(values.pop(field) for field in bundle._fields))
            return command(**values)

        decorated: Command = bundled
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Write here, not to standard output. A failure leaves FILE as it was.",
)

mlir_opt_option = click.option(
    "--mlir-opt",
    metavar="PROGRAM",
    envvar="REGRAFT_MLIR_OPT",
    show_envvar=True,
    help="Read and print custom syntax with this program, not with xDSL.",
)

rule_options = _group(
    "reading",
    RuleOptions,
    [
        click.option(
            "-I",
            "include_dirs",
            metavar="DIR",
            multiple=True,
            help="Look for included files here too. May be repeated.",
        ),
        click.option(
            "--tblgen", metavar="PROGRAM", help="The llvm-tblgen that reads .td files."
        ),
        click.option(
            "--natives",
            metavar="MODULE",
            help="The Python module with the rules' native functions. "
            "It is imported only to run them.",
        ),
    ],
)

ir_options = _group(
    "ir",
    IrOptions,
    [
        output_option,
        click.option(
            "--generic", is_flag=True, help="Print generic form, whatever was read."
        ),
        click.option(
            "--print-locations", is_flag=True, help="Print loc(...) after each op."
        ),
        mlir_opt_option,
        click.option(
            "--stats",
            metavar="FILE",
            help="Write timings, and how often each rule applied, as JSON.",
        ),
        click.option(
            "--split-input-file",
            is_flag=True,
            help="Treat each part between `// -----` markers as a file of its own.",
        ),
        click.option(
            "--verify-diagnostics",
            is_flag=True,
            help="Succeed just if the diagnostics are those of `expected-*` comments.",
        ),
    ],
)
