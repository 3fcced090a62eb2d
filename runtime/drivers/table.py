"""The drivers that a user can choose by name, and their options.

`regraft apply`, `Test` blocks, the xDSL passes and the `apply` step of a transform op
all read these two tables. To add an option, give the driver's function a keyword
parameter, and add a row to `OPTIONS`.

The checker reads the tables too, so a driver is imported only when it is run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeVar

if TYPE_CHECKING:
    from regraft.runtime.drivers.result import Result

F = TypeVar("F", bound=Callable[..., object])


class Driver(NamedTuple):
    """A driver's name, and where in this package its function is.

    A driver that `converts` takes a list of ops and legalizes those ops too. Any other
    takes one op, and rewrites only what is inside it.
    """

    name: str
    module: str
    function: str
    converts: bool

    def takes(self, option: str) -> bool:
        return option in OPTIONS and self.name in OPTIONS[option].drivers

    def own(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `options` that this driver takes."""
        return {name: value for name, value in options.items() if self.takes(name)}

    def load(self) -> Callable[..., Result]:
        module = import_module(f"regraft.runtime.drivers.{self.module}")
        function: Callable[..., Result] = getattr(module, self.function)
        return function


class Option(NamedTuple):
    """A keyword parameter of the functions of some `drivers`.

    Its value is one of `choices`, or a number from `least` up. An option with neither
    is a switch: its `default` is a bool, and naming it gives the opposite. `help` is
    for the command line, and `in_steps` says whether a transform's `apply` takes it.
    """

    name: str
    drivers: tuple[str, ...]
    default: str | bool | None
    help: str
    choices: tuple[str, ...] = ()
    least: int | None = None
    in_steps: bool = True

    @property
    def is_switch(self) -> bool:
        return not self.choices and self.least is None

    @property
    def word(self) -> str:
        """Its name in a rule file, such as `order` or `no_cleanup`."""
        return f"no_{self.name}" if self.default is True else self.name

    @property
    def choices_by_word(self) -> dict[str, str]:
        """Its choices, by their names in a rule file: `top_down` for "top-down"."""
        return {choice.replace("-", "_"): choice for choice in self.choices}

    @property
    def flag(self) -> str:
        """Its name on the command line, such as `--order` or `--no-cleanup`."""
        return f"--{self.word.replace('_', '-')}"


DRIVERS: Final = {
    driver.name: driver
    for driver in [
        Driver("greedy", "greedy.driver", "apply_greedy", converts=False),
        Driver("conversion", "conversion.driver", "apply_conversion", converts=True),
        Driver("one-shot", "conversion.driver", "apply_one_shot", converts=True),
    ]
}
_GREEDY = ("greedy",)
_CONVERSIONS = tuple(name for name, driver in DRIVERS.items() if driver.converts)

OPTIONS: Final = {
    option.name: option
    for option in [
        Option(
            "mode",
            _CONVERSIONS,
            default="partial",
            choices=("partial", "full"),
            help="In a conversion: illegal ops must go, or all ops must be legal.",
        ),
        Option(
            "fold",
            _CONVERSIONS,
            default="before",
            choices=("before", "after", "never"),
            help="In a conversion: "
            "whether folds are tried before patterns, after, or never.",
            in_steps=False,
        ),
        Option(
            "order",
            _GREEDY,
            default="top-down",
            choices=("top-down", "bottom-up"),
            help="The order in which each sweep first visits the ops.",
        ),
        Option(
            "max_iterations",
            _GREEDY,
            default=None,
            least=1,
            help="Stop after N sweeps, without an error.",
        ),
        Option(
            "max_rewrites",
            _GREEDY + _CONVERSIONS,
            default=None,
            least=0,
            help="Fail past N rewrites. The default grows with the IR.",
            in_steps=False,
        ),
        Option(
            "cleanup",
            _GREEDY,
            default=True,
            help="Keep dead ops, unreachable blocks and equal constants.",
        ),
        Option(
            "share_constants",
            _GREEDY,
            default=True,
            help="Leave constants where they are, but do the rest of the cleanup.",
        ),
        Option(
            "cse",
            _GREEDY,
            default=False,
            help="Also merge equal pure ops, until neither that nor a rule applies.",
        ),
    ]
}
STEP_OPTIONS: Final = {name: o for name, o in OPTIONS.items() if o.in_steps}

# The choice of a driver is written like an option, though no driver's function takes it.
DRIVER: Final = Option(
    "driver",
    tuple(DRIVERS),
    default="greedy",
    choices=tuple(DRIVERS),
    help="Apply rules until none matches (greedy), or until the IR is legal, "
    "with rollback (conversion) or without (one-shot).",
)


def check_names(given: Iterable[str], known: Mapping[str, Option], caller: str) -> None:
    """Refuse an unknown name among the `**options` of `caller`, as Python would."""
    for name in given:
        if name not in known:
            raise TypeError(f"{caller}() got an unexpected keyword argument {name!r}")


def shows_options(options: Mapping[str, Option]) -> Callable[[F], F]:
    """A decorator after which `help` lists `options` in place of a final `**options`."""

    def decorate(function: Any) -> Any:
        written = signature(function)
        *parameters, _ = written.parameters.values()
        for name, option in options.items():
            parameters += [
                Parameter(name, Parameter.KEYWORD_ONLY, default=option.default)
            ]
        function.__signature__ = written.replace(parameters=parameters)
        return function

    return decorate
