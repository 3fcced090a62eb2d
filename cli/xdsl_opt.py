"""The pass of `xdsl-opt -p 'regraft{rules="x.pdll"}'`."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from regraft.cli.common.terminal import report
from regraft.codegen import load_rules
from regraft.runtime import RegraftError, module_pass, read_ir
from regraft.runtime.bridges.xdsl.module_pass import failing_as_pass


@dataclass(frozen=True)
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
    mode: str | None = None
    fold: str | None = None
    order: str | None = None
    max_iterations: int | None = None
    max_rewrites: int | None = None
    cleanup: bool | None = None
    entry_point: str | None = None
    script: str | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with failing_as_pass():
            loaded = self._loaded
        loaded.apply(ctx, op)

    @cached_property
    def _loaded(self) -> ModulePass:
        """Once for all the chunks of a split input."""
        if self.natives:
            # A native may import its neighbours only when it is called.
            sys.path.append(os.getcwd())
        # `module_pass` checks these words.
        words: dict[str, Any] = {
            "driver": self.driver,
            "mode": self.mode,
            "fold": self.fold,
            "order": self.order,
        }
        try:
            rules = load_rules(
                self.rules,
                group=self.group,
                natives=self.natives,
                include_dirs=self.include_dirs,
                tblgen=self.tblgen,
                on_warning=report,
            )
            return module_pass(
                rules.without(*self.disable),
                max_iterations=self.max_iterations,
                max_rewrites=self.max_rewrites,
                cleanup=self.cleanup,
                entry_point=self.entry_point,
                script=None if self.script is None else read_ir(self.script),
                **words,
            )()
        except ValueError as error:
            raise RegraftError.at(None, f"in the pass 'regraft': {error}") from None
