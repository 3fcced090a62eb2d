"""Rules as an xDSL pass.

The rules run on a copy of the module in our IR, so a failed run changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from regraft import runtime
from regraft.runtime.bridges.xdsl.mirror import Mirror
from regraft.runtime.bridges.xdsl.update import update
from regraft.runtime.drivers.arguments import Rules, as_rule_set, check_choice
from regraft.runtime.drivers.table import (
    DRIVER,
    DRIVERS,
    OPTIONS,
    check_names,
    shows_options,
)
from regraft.runtime.ir import Operation
from regraft.runtime.rewrite.ruleset import RuleSet
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.support.collector import paused_collector
from regraft.runtime.support.diagnostics import RegraftError


class PassFailed(RegraftError, PassFailedException):
    """A failed run. It is also xDSL's exception, so xDSL's tools print it as usual."""


@contextmanager
def failing_as_pass() -> Iterator[None]:
    """Raise a `RegraftError` from the block again as a `PassFailed`."""
    try:
        yield
    except RegraftError as error:
        raise PassFailed(error.diagnostics) from error.__cause__


@shows_options(OPTIONS)
def module_pass(
    rules: Rules | TransformOp | type[TransformOp],
    *,
    name: str = "regraft",
    driver: str | None = None,
    entry_point: str | None = None,
    script: Operation | None = None,
    **options: str | int | None,
) -> type[ModulePass]:
    """An xDSL pass called `name`, which applies rules to its module in place.

    The driver is greedy, unless there is a transform op, an entry point or a script to
    run. `options` go to the driver, and None stands for an option's default.
    """
    check_names(options, OPTIONS, "module_pass")
    if isinstance(rules, TransformOp | type):
        rules = RuleSet([rules])
        entry_point = entry_point or next(iter(rules)).name
    if driver is None:
        plain = entry_point is None and script is None
        driver = str(DRIVER.default) if plain else "transform"
    given = {**options, "entry_point": entry_point, "script": script}
    run = _bound_driver(as_rule_set(rules), driver, given)

    @dataclass(frozen=True)
    class RulePass(ModulePass):
        """Applies rewrite rules."""

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            with failing_as_pass(), paused_collector():
                mirror = Mirror(ctx, op)
                run(mirror.root)
                update(mirror)
                # Free the copy now, or the garbage collector would scan it on resuming.
                del mirror

    RulePass.name = name
    return RulePass


def _bound_driver(
    rules: RuleSet, driver: str, options: Mapping[str, Any]
) -> Callable[[Operation], object]:
    """A function that runs `driver` on a module. Bad options are refused at once."""
    check_choice("driver", driver, *DRIVERS, "transform")
    given = {option: value for option, value in options.items() if value is not None}
    function: Callable[..., object]
    if driver == "transform":
        function, allowed = runtime.run_transform, ["entry_point", "script"]
    else:
        function, allowed = DRIVERS[driver].load(), [*DRIVERS[driver].own(OPTIONS)]
    for option, value in given.items():
        if option not in allowed:
            raise ValueError(f"{option} does not go with the {driver} driver")
        if option in OPTIONS and OPTIONS[option].choices:
            check_choice(option, str(value), *OPTIONS[option].choices)
    return partial(function, rules=rules, **given)
