"""Rules as a pass of xDSL's. They run on a mirror, so a failed run changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from regraft import runtime
from regraft.runtime.bridges.xdsl.mirror import Mirror
from regraft.runtime.bridges.xdsl.update import update
from regraft.runtime.drivers.arguments import Rules, as_rule_set, check_choice
from regraft.runtime.ir.core import Operation
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import RegraftError

_CONVERSION = ("mode", "fold", "max_rewrites")
# The name of each driver's function, and the options that it takes.
_DRIVERS = {
    "greedy": ("apply_greedy", ("order", "max_iterations", "max_rewrites", "cleanup")),
    "conversion": ("apply_conversion", _CONVERSION),
    "one-shot": ("apply_one_shot", _CONVERSION),
    "transform": ("run_transform", ("entry_point", "script")),
}
_CHOICES = {
    "mode": ("partial", "full"),
    "fold": ("before", "after", "never"),
    "order": ("top-down", "bottom-up"),
}


class PassFailed(RegraftError, PassFailedException):
    """A failed run, which xDSL's tools know as a diagnostic."""


@contextmanager
def failing_as_pass() -> Iterator[None]:
    """Turn our errors into xDSL's kind."""
    try:
        yield
    except RegraftError as error:
        raise PassFailed(error.diagnostics) from error.__cause__


def module_pass(
    rules: Rules | TransformOp | type[TransformOp],
    *,
    name: str = "regraft",
    driver: Literal["greedy", "conversion", "one-shot", "transform"] | None = None,
    mode: Literal["partial", "full"] | None = None,
    fold: Literal["before", "after", "never"] | None = None,
    order: Literal["top-down", "bottom-up"] | None = None,
    max_iterations: int | None = None,
    max_rewrites: int | None = None,
    cleanup: bool | None = None,
    entry_point: str | None = None,
    script: Operation | None = None,
) -> type[ModulePass]:
    """An xDSL pass called `name`, which applies rules to its module in place.

    The driver is greedy, unless there is a transform op, an entry point or a script to
    run. The other options are those of the driver, and None is its default.
    """
    if isinstance(rules, TransformOp | type):
        rules = RuleSet([rules])
        entry_point = entry_point or next(iter(rules)).name
    if driver is None:
        driver = "greedy" if entry_point is None and script is None else "transform"
    run = _bound_driver(
        as_rule_set(rules),
        driver,
        mode=mode,
        fold=fold,
        order=order,
        max_iterations=max_iterations,
        max_rewrites=max_rewrites,
        cleanup=cleanup,
        entry_point=entry_point,
        script=script,
    )

    @dataclass(frozen=True)
    class RulePass(ModulePass):
        """Applies rewrite rules."""

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            with failing_as_pass(), paused_collector():
                mirror = Mirror(ctx, op)
                run(mirror.root)
                update(mirror)
                del mirror  # Before the collector wakes, and scans it.

    RulePass.name = name
    return RulePass


def _bound_driver(
    rules: RuleSet, driver: str, **options: object
) -> Callable[[Operation], object]:
    check_choice("driver", driver, *_DRIVERS)
    function, allowed = _DRIVERS[driver]
    given = {option: value for option, value in options.items() if value is not None}
    for option, value in given.items():
        if option not in allowed:
            raise ValueError(f"{option} does not go with the {driver} driver")
        if option in _CHOICES:
            check_choice(option, str(value), *_CHOICES[option])
    return partial(getattr(runtime, function), rules=rules, **given)
