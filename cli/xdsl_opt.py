"""The pass of `xdsl-opt -p 'regraft{rules="x.pdll"}'`."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from regraft.cli.common.idle import ignored_by_greedy, nothing_chosen
from regraft.cli.common.natives import find_natives
from regraft.cli.common.options import ReaderOptions
from regraft.cli.common.terminal import report
from regraft.codegen.compiling import Settings
from regraft.codegen.loading import load_source
from regraft.codegen.project import project_of
from regraft.runtime import RegraftError, module_pass, read_ir
from regraft.runtime.bridges.xdsl.module_pass import failing_as_pass
from regraft.runtime.drivers.table import OPTIONS
from regraft.runtime.support.diagnostics import Source

T = TypeVar("T")


def _with_driver_options(cls: type[T]) -> type[T]:
    """Give the class a field for each driver option, since xDSL parses only fields."""
    for name, option in OPTIONS.items():
        kind = "bool" if option.is_switch else "str" if option.choices else "int"
        cls.__annotations__[name] = f"{kind} | None"
        setattr(cls, name, None)
    return cls


@dataclass(frozen=True)
@_with_driver_options
class RegraftPass(ModulePass):
    """Applies the rules in a .pdll file, or in a module that `regraft compile` wrote."""

    name = "regraft"

    rules: str
    group: str | None = None
    disable: tuple[str, ...] = ()
    natives: str | None = None
    include_dirs: tuple[str, ...] = ()
    tblgen: str | None = None
    driver: str | None = None
    entry_point: str | None = None
    script: str | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with failing_as_pass():
            loaded = self._loaded
        loaded.apply(ctx, op)

    @cached_property
    def _loaded(self) -> ModulePass:
        """The pass with its rules loaded. All the chunks of a split input share it."""
        if self.natives:
            # A `python` block may import modules from the working folder, as natives do.
            sys.path.append(os.getcwd())
        project = project_of(self.rules)
        settings = project.settings(Settings.of(self.include_dirs, self.tblgen))
        try:
            loaded = load_source(Source.read(self.rules), settings, report)
            rules = loaded.select(self.group).without(*self.disable)
            if natives := find_natives(self.natives, project):
                rules = rules.with_natives(natives)
            if not (self.entry_point or self.script or self.driver == "transform"):
                if self.group is None:
                    report(*nothing_chosen(loaded, "group=", "entry_point="))
                if self.driver in (None, "greedy"):
                    report(*ignored_by_greedy(rules, 'driver="conversion"'))
            script = None
            if self.script is not None:
                mlir_opt, bindings = ReaderOptions(None, None).chosen(project)
                script = read_ir(self.script, mlir_opt=mlir_opt, bindings=bindings)
            return module_pass(
                rules,
                driver=self.driver,
                entry_point=self.entry_point,
                script=script,
                **{name: getattr(self, name) for name in OPTIONS},
            )()
        except ValueError as error:
            raise RegraftError.at(None, f"in the pass 'regraft': {error}") from None
