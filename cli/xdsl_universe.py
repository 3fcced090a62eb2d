"""The `xdsl.universe` entry point. Every xdsl-opt run imports it, so it loads nothing."""

from __future__ import annotations

from xdsl.passes import ModulePass
from xdsl.universe import Universe


def _regraft_pass() -> type[ModulePass]:
    from regraft.cli.xdsl_opt import RegraftPass

    return RegraftPass


UNIVERSE = Universe(all_passes={"regraft": _regraft_pass})
