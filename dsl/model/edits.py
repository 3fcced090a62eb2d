"""The methods of the rewriter that an `Edit` can call, and what each one does.

Every field of `Verb` is required, so a new edit cannot be taken for harmless by default.
A test holds the parameters to those of `Rewriter`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Verb:
    parameters: tuple[str, ...]
    """The method's parameters. Write `name=` for a keyword, and `name()` for a tuple."""

    effect: Literal["none", "casts", "builds", "changes", "rewires", "removes"]
    """The most that the method does.

    One that `casts` or `builds` only adds ops at the insertion point. One that `rewires`
    changes the operands of its first argument, or of that value's users. One that
    `removes` erases its first argument. Any other edit `changes` what exists.
    """

    @property
    def disturbs(self) -> bool:
        """Whether it may change ops that exist already, or move the insertion point."""
        return self.effect in ("changes", "rewires", "removes")


VERBS = {
    "materialize": Verb(parameters=("materializer", "value", "type"), effect="builds"),
    "replace": Verb(parameters=("op", "values"), effect="removes"),
    "erase": Verb(parameters=("op",), effect="removes"),
    "check_erasable": Verb(parameters=("op", "ignoring()"), effect="none"),
    "set_operands": Verb(parameters=("op", "values"), effect="rewires"),
    "set_attr": Verb(parameters=("op", "name", "value"), effect="changes"),
    "set_attrs": Verb(parameters=("op", "attributes"), effect="changes"),
    "unset_attr": Verb(parameters=("op", "name"), effect="changes"),
    "move_before": Verb(parameters=("op", "anchor"), effect="changes"),
    "move_after": Verb(parameters=("op", "anchor"), effect="changes"),
    "inline": Verb(
        parameters=("region", "before", "arguments", "keep_last="), effect="changes"
    ),
    "replace_uses": Verb(parameters=("old", "new", "users"), effect="rewires"),
    "create_block": Verb(parameters=("place", "argument_types"), effect="changes"),
    "converted": Verb(parameters=("value",), effect="casts"),
    "parts": Verb(parameters=("values",), effect="casts"),
    "converted_region": Verb(parameters=("region",), effect="changes"),
}
