"""The pytest plugin, which collects each `Test` block as a test.

pytest loads it in every project, so the compiler is imported only for a file with tests.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from regraft.cli.testing.finding import has_tests

if TYPE_CHECKING:
    from regraft.cli.testing.running import Suite
    from regraft.dsl.model.tests import RuleTest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("regraft_include_dirs", "Folders of included rule files.", "paths")
    parser.addini("regraft_natives", "The module with the rules' native functions.")
    parser.addini("regraft_tblgen", "The llvm-tblgen that reads .td files.")
    parser.addini("regraft_mlir_opt", "The program that reads custom syntax.")
    parser.addini("regraft_bindings", "The Python bindings that read custom syntax.")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> RuleFile | None:
    if not has_tests(file_path):
        return None
    # pytest imports a package before it runs what is in it. A rule file does not need
    # that, and the package may import a generated module that is not there yet.
    while isinstance(parent, pytest.Package) and isinstance(
        parent.parent, pytest.Collector
    ):
        parent = parent.parent
    return RuleFile.from_parent(parent, path=file_path)


class RuleFile(pytest.File):
    def collect(self) -> Iterator[RuleItem]:
        from regraft.cli.common.options import ReaderOptions, RuleOptions
        from regraft.cli.testing.running import Suite
        from regraft.codegen.project import project_of
        from regraft.runtime import RegraftError

        config = self.config
        natives = config.getini("regraft_natives")
        if natives.endswith(".py"):
            natives = str(config.rootpath / natives)
        folders = tuple(map(str, config.getini("regraft_include_dirs")))
        reading = RuleOptions(folders, config.getini("regraft_tblgen") or None, natives)
        syntax = ReaderOptions(
            config.getini("regraft_mlir_opt"), config.getini("regraft_bindings")
        )
        if all(syntax):
            raise self.CollectError(
                "regraft_mlir_opt does not go with regraft_bindings"
            )
        try:
            project = project_of(str(self.path))
            reader = syntax.reader(project, lambda _: None)
            suite = Suite(str(self.path), project, reading, reader)
        except RegraftError as error:
            raise self.CollectError(str(error)) from None
        for test in suite.program.tests:
            yield RuleItem.from_parent(self, name=test.name, suite=suite, test=test)


class RuleItem(pytest.Item):
    def __init__(self, *, suite: Suite, test: RuleTest, **rest: Any) -> None:
        super().__init__(**rest)
        self._suite = suite
        self._test = test

    def runtest(self) -> None:
        from regraft.runtime import RegraftError

        try:
            failure = self._suite.run(self._test).failure
        except RegraftError as error:
            failure = str(error)
        if failure:
            pytest.fail(failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._test.node.span.place.line - 1, self.name
