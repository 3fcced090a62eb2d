"""Registers the pass `regraft` with xdsl-opt, through the `xdsl.universe` entry point.

Every run of xdsl-opt imports this module, so the pass is imported only when it is used.
"""

from __future__ import annotations

from xdsl.passes import ModulePass
from xdsl.universe import Universe


def _regraft_pass() -> type[ModulePass]:
    from regraft.cli.xdsl_opt import RegraftPass

    return RegraftPass


UNIVERSE = Universe(all_passes={"regraft": _regraft_pass})
