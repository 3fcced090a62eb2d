"""`regraft compare`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from regraft.cli.common.driving import (
    choice_options,
    driver_options,
    is_given,
    refuse_foreign_options,
    script_options,
)
from regraft.cli.common.idle import ignored_by_greedy, nothing_chosen
from regraft.cli.common.options import (
    IrCommand,
    ReaderOptions,
    RuleOptions,
    reader_options,
    rule_options,
    split_option,
)
from regraft.cli.common.streams import open_output, read_ir_input
from regraft.cli.common.terminal import clear_progress, progress, report
from regraft.codegen.project import project_of
from regraft.runtime import Operation, RegraftError, RuleSet
from regraft.runtime.drivers.table import DRIVER, DRIVERS, OPTIONS

if TYPE_CHECKING:
    from regraft.cli.review.imports import Imports
    from regraft.cli.review.versions import Version
    from regraft.codegen.loading import Loaded
    from regraft.runtime.bridges.reader import Reader


@click.command(cls=IrCommand)
@click.argument("old_path", metavar="OLD")
@click.argument("new_path", metavar="NEW")
@click.argument("input_paths", metavar="INPUT...", nargs=-1, required=True)
@choice_options
@driver_options(analysis=False)
@click.option(
    "--transform",
    is_flag=True,
    help="Run a transform, as `regraft transform` does. "
    "--script and --entry-point imply this.",
)
@script_options
@split_option
@click.option("--summary", is_flag=True, help="Print only the summary.")
@rule_options
@reader_options
def compare(
    old_path: str,
    new_path: str,
    input_paths: tuple[str, ...],
    group: str | None,
    disable: tuple[str, ...],
    driver: str,
    transform: bool,
    script_path: str | None,
    entry_point: str | None,
    split_input_file: str | None,
    summary: bool,
    reading: RuleOptions,
    syntax: ReaderOptions,
    **options: Any,
) -> int:
    """Show what a change of the rules does to some IR.

    OLD and NEW are .pdll files or generated modules. Each INPUT is a file of IR, or a
    folder with .mlir and .mlirbc files. The output is Markdown.

    The status is 0 if no outcome differs. It is 1 if one does, if an input or the rules
    cannot be read, or if every input fails.
    """
    from regraft.cli.review.versions import Version

    if [old_path, new_path, script_path, *input_paths].count("-") > 1:
        raise click.UsageError("only one of the files can be standard input")
    transform = transform or script_path is not None or entry_point is not None
    chosen = DRIVERS[driver]
    if transform:
        _refuse_options_of_apply()
    refuse_foreign_options(chosen)
    reader = syntax.reader(project_of(new_path))
    script = None if script_path is None else reader.read(read_ir_input(script_path))[0]

    def run(module: Operation, rules: RuleSet) -> Mapping[str, int]:
        if not transform:
            return chosen.load()(module, rules, **chosen.own(options)).applied
        from regraft.runtime import run_transform

        return run_transform(
            module,
            rules,
            script=script,
            entry_point=entry_point,
            on_remark=lambda _: None,
            on_print=lambda _: None,
        ).applied

    versions: list[Version] = []
    unknown = set(disable)
    for path, other in ((old_path, new_path), (new_path, old_path)):
        with progress(f"loading {path}"):
            rules, loaded, imports = _load(path, other, reading, group)
        # A rule that is to be left out may be in only one of the versions.
        for name in disable:
            try:
                rules = rules.without(name)
                unknown.discard(name)
            except ValueError as error:
                if versions and name in unknown:
                    raise click.BadParameter(
                        str(error), param_hint="--disable"
                    ) from None
        if not transform:
            rules.check_natives()
            if group is None:
                report(*nothing_chosen(loaded, "--rules", "--transform"))
            if not chosen.converts:
                report(*ignored_by_greedy(rules, "--driver conversion"))
        versions.append(Version(path, rules, imports, run))
    old, new = versions
    return _compare_all(input_paths, old, new, reader, split_input_file, summary)


def _load(
    path: str, other: str, reading: RuleOptions, group: str | None
) -> tuple[RuleSet, Loaded, Imports]:
    """Load the version at `path`, apart from the files and modules of the `other`."""
    from regraft.cli.review.imports import Imports, folders_of
    from regraft.cli.review.trees import Tree

    tree, project = Tree(path, other), project_of(path)
    reading = reading._replace(include_dirs=tree.include_dirs(reading.include_dirs))
    project = project._replace(include_dirs=tree.include_dirs(project.include_dirs))
    imports = Imports(folders_of(path, project), folders_of(other, project_of(other)))
    with imports.in_force():
        rules, loaded = reading.load(path, project, {}, group)
    files = [*loaded.files[1:], *imports.files()]
    if (natives := reading.natives or project.natives) and natives.endswith(".py"):
        files.append(natives)
    report(*tree.borrowed(files))
    return rules, loaded, imports


def _refuse_options_of_apply() -> None:
    flags = {option.name: option.flag for option in (DRIVER, *OPTIONS.values())}
    for name, flag in {"group": "--rules", "disable": "--disable", **flags}.items():
        if is_given(name):
            problem = f"{flag} does not go with a transform, whose steps choose that"
            raise click.UsageError(problem)


def _compare_all(
    paths: tuple[str, ...],
    old: Version,
    new: Version,
    reader: Reader,
    marker: str | None,
    brief: bool,
) -> int:
    from regraft.cli.review.inputs import files_of, parts_of
    from regraft.cli.review.summary import Summary, section
    from regraft.cli.review.versions import Outcome, compare_on

    files, summary, current = files_of(paths), Summary(old.path, new.path), ""

    def outcomes() -> Iterator[Outcome]:
        nonlocal current
        for number, (path, fault) in enumerate(files.items(), 1):
            try:
                if fault:
                    raise fault
                for name, content in parts_of(path, marker):
                    current = f"file {number} of {len(files)}, {name[-30:]}"
                    yield compare_on(name, content, old, new, reader)
            except RegraftError as error:
                yield Outcome(path, "unread", str(error))

    with progress("comparing", lambda: f"{summary.differences} differ; {current}"):
        for outcome in outcomes():
            summary.add(outcome)
            if not brief:
                _print(section(outcome))
            elif outcome.verdict == "unread":
                report(outcome.detail)
    _print(str(summary))
    return 0 if summary.passes else 1


def _print(text: str) -> None:
    if text:
        clear_progress()
        with open_output("-") as output:
            output.write(text.encode(errors="surrogateescape"))
