"""Groups of options that several commands share.

Each group hands its command one object, so a new option is added in one place.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import islice
from typing import Any, NamedTuple

import click

from regraft.cli.common.natives import find_natives
from regraft.cli.common.overwriting import Written, spare
from regraft.cli.common.splitting import MARKER
from regraft.cli.common.streams import read_input
from regraft.cli.common.terminal import report
from regraft.codegen.compiling import Settings
from regraft.codegen.loading import Loaded, UnknownGroup, load_source
from regraft.codegen.project import Project
from regraft.runtime.bridges.reader import Reader
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.support.diagnostics import Diagnostic, RegraftError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class RuleOptions(NamedTuple):
    """For every command that reads rules."""

    include_dirs: tuple[str, ...]
    tblgen: str | None
    natives: str | None

    def settings(self, project: Project) -> Settings:
        return project.settings(Settings(self.include_dirs, self.tblgen))

    def load(
        self, path: str, project: Project, written: Written, group: str | None = None
    ) -> tuple[RuleSet, Loaded]:
        """The rules at `path`, ready to run, and the module that they come from.

        It is a usage error if one of the outputs in `written` is a file that they need.
        """
        if self.natives:
            # A `python` block may import modules from the working folder, as natives do.
            sys.path.append(os.getcwd())
        spare(written, [path], "the rule file itself")
        spare(written, [project.file], "the file of the project's settings")
        loaded = load_source(read_input(path), self.settings(project), report)
        spare(written, loaded.files[1:], "a file that the rules include")
        try:
            rules = loaded.select(group)
        except UnknownGroup as error:
            raise click.BadParameter(str(error), param_hint="--rules") from None
        if natives := find_natives(self.natives, project):
            rules = rules.with_natives(natives)
        modules = [natives, *sys.modules.values()]
        imported = (getattr(m, "__dict__", {}).get("__file__") for m in modules)
        spare(written, imported, "a Python module that this run uses")
        return rules, loaded


class ReaderOptions(NamedTuple):
    """For every command that reads IR: which MLIR handles custom syntax and bytecode."""

    mlir_opt: str | None
    bindings: str | None

    def chosen(self, project: Project) -> ReaderOptions:
        """The reader that the flags name, or else the environment, or else `project`."""
        if all(self):
            raise click.UsageError("--mlir-opt does not go with --bindings")
        if any(self):
            return self
        names = os.getenv("REGRAFT_MLIR_OPT"), os.getenv("REGRAFT_BINDINGS")
        if all(names):
            message = "REGRAFT_MLIR_OPT and REGRAFT_BINDINGS are both set; unset one"
            raise RegraftError.at(None, message)
        if any(names):
            return ReaderOptions(*names)
        return ReaderOptions(project.mlir_opt, project.bindings)

    def reader(
        self, project: Project, on_note: Callable[[Diagnostic], object] = report
    ) -> Reader:
        return Reader(*self.chosen(project), on_note)


class IrOptions(NamedTuple):
    """For every command that reads and writes IR."""

    output: str
    generic: bool
    print_locations: bool
    emit_bytecode: bool
    stats: str | None
    keep_names: bool
    diff: bool
    split_input_file: str | None
    verify_diagnostics: str | None
    no_verify: bool
    verify_each: bool


def single_option(*names: str, metavar: str, help: str) -> Decorator:
    """An option with one value. If it is repeated, the last counts, with a warning."""

    def last(_: click.Context, __: click.Parameter, given: Sequence[str]) -> str | None:
        if ignored := [value for value in dict.fromkeys(given) if value != given[-1]]:
            listing = ", ".join(f"'{value}'" for value in ignored)
            message = f"only the last {names[0]} counts, so this run ignores {listing}"
            report(Diagnostic("warning", message))
        return given[-1] if given else None

    return click.option(
        *names, metavar=metavar, help=help, multiple=True, callback=last
    )


class _ValueAfterEquals(click.Option):
    """An option whose value is optional, as in mlir-opt. Without one, its value is "".

    Its command must be an `IrCommand`, or the option would take the next word as well.
    """

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return f"{self.opts[0]}{self.metavar}", self.help or ""


class IrCommand(click.Command):
    """The class of a command that has `ir_options` or `split_option`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {
            flag: option
            for option in self.params
            if isinstance(option, click.Option) and not option.is_flag
            for flag in option.opts
        }
        words, spelled = iter(args), []
        for word in words:
            if isinstance(options.get(word), _ValueAfterEquals):
                spelled.append(f"{word}=")
            elif word == "--":
                spelled += [word, *words]
            else:
                spelled += [word, *islice(words, int(word in options))]
        return super().parse_args(ctx, spelled)


def _diagnostics_level(
    context: click.Context, option: click.Parameter, given: str | None
) -> str | None:
    if given is None:
        return None
    return click.Choice(["all", "only-expected"]).convert(
        given or "all", option, context
    )


def _group(name: str, bundle: Any, options: Sequence[Decorator]) -> Decorator:
    """A decorator that adds `options` to a command.

    The command gets their values in one parameter, `name`, as an instance of `bundle`.
    """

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

split_option = click.option(
    "--split-input-file",
    cls=_ValueAfterEquals,
    metavar="[=MARKER]",
    callback=lambda _context, _flag, given: MARKER if given == "" else given,
    help="Treat each part between markers as a file of its own. "
    f"The default marker is `{MARKER}`.",
)

reader_options = _group(
    "syntax",
    ReaderOptions,
    [
        click.option(
            "--mlir-opt",
            metavar="PROGRAM",
            help="Read and write custom syntax and bytecode with this program. "
            "REGRAFT_MLIR_OPT does the same.",
        ),
        click.option(
            "--bindings",
            metavar="PACKAGE",
            help="Read and write custom syntax and bytecode with these Python bindings "
            "of MLIR, such as jaxlib. With xdsl, use only xDSL. "
            "REGRAFT_BINDINGS does the same.",
        ),
    ],
)

include_option = click.option(
    "-I",
    "include_dirs",
    metavar="DIR",
    multiple=True,
    help="Look for included files here too. May be repeated.",
)
tblgen_option = click.option(
    "--tblgen", metavar="PROGRAM", help="The llvm-tblgen that reads .td files."
)

rule_options = _group(
    "reading",
    RuleOptions,
    [
        include_option,
        tblgen_option,
        single_option(
            "--natives",
            metavar="MODULE",
            help="The Python module with the rules' native functions. "
            "It is imported only by commands that run the rules.",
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
        click.option(
            "--emit-bytecode", is_flag=True, help="Write MLIR bytecode, not text."
        ),
        click.option(
            "--stats",
            metavar="FILE",
            help="Write timings, and how often each rule applied, as JSON.",
        ),
        click.option(
            "--keep-names", is_flag=True, help="Keep the names of values and blocks."
        ),
        click.option(
            "--diff",
            is_flag=True,
            help="Print a diff of the IR before and after, with names kept.",
        ),
        split_option,
        click.option(
            "--verify-diagnostics",
            cls=_ValueAfterEquals,
            metavar="[=all|only-expected]",
            callback=_diagnostics_level,
            help="Succeed only if the diagnostics match the `expected-*` comments. "
            "With only-expected, others may occur too.",
        ),
        click.option(
            "--no-verify", is_flag=True, help="Print the result even if it is invalid."
        ),
        click.option(
            "--verify-each",
            is_flag=True,
            help="Verify after each rule, to name the one that makes the IR invalid.",
        ),
    ],
)
