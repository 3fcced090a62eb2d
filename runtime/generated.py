"""What generated modules import, besides the public API and the built-in functions.

A module that one release generates must run under every later one. So a name may be
added here, but none may go or change its meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, TypeAlias, TypeVar

from regraft.runtime.functions.support import Inapplicable, check_length
from regraft.runtime.ir import Operation, Region, Value, segments
from regraft.runtime.ir.attributes import Attribute, DictionaryAttr
from regraft.runtime.ir.definitions import OpDefinition, Parts
from regraft.runtime.rewrite.attempt import Attempt
from regraft.runtime.rewrite.locating import locate
from regraft.runtime.rewrite.natives import Native
from regraft.runtime.rewrite.placement import settle, settle_all
from regraft.runtime.rewrite.real_uses import RUNNING, users_of
from regraft.runtime.rewrite.recursion import recursive
from regraft.runtime.rewrite.rules import Mismatch, Undefined
from regraft.runtime.rewrite.ruleset import Shortlist

__all__ = [
    "Attempt",
    "Folded",
    "Native",
    "Shortlist",
    "Undefined",
    "all_results",
    "both_orders",
    "define",
    "entries",
    "further",
    "join",
    "join_text",
    "locate",
    "once",
    "only",
    "ops_in",
    "recursive",
    "segment_sizes",
    "settle",
    "settle_all",
    "split",
    "those_present",
    "users",
]

T = TypeVar("T")

Folded: TypeAlias = Sequence[Value | Attribute | None]
"""What each result of a folded op becomes, with None for one that is kept."""


def define(
    name: str,
    traits: str = "",
    *attributes: str,
    operands: str | None = None,
    results: str = "",
    regions: str = "",
    successors: str = "",
    required: tuple[str, ...] = (),
    declared: tuple[str, ...] = (),
    named: str = "",
) -> OpDefinition:
    """An op's definition. Modules of format 1 give none of the keywords."""
    parts = None
    if operands is not None:
        parts = Parts(operands, results, regions, successors, required)
    return OpDefinition(
        name,
        traits=traits,
        attributes=attributes,
        parts=parts,
        declared=declared,
        named_traits=named,
    )


def further(missed: Mismatch, step: int, test: str, found: object = ...) -> Mismatch:
    """Of `missed` and a new mismatch, the one at the later step; `missed` if they tie."""
    return Mismatch(step, test, found) if step > missed.step else missed


def both_orders(pair: list[Value]) -> list[list[Value]]:
    """Two operands as they are, and then swapped if that differs."""
    first, second = pair
    return [pair] if first is second else [pair, [second, first]]


def users(value: Value) -> Iterator[Operation]:
    """The ops that use `value`, the latest first, as in MLIR's use lists."""
    return reversed(value.uses) if RUNNING.get() is None else iter(users_of([value]))


def ops_in(region: Region) -> Iterator[Operation]:
    """The ops directly inside `region`."""
    for block in region.blocks:
        op = block.first
        while op is not None:
            yield op
            op = op.next


def all_results(ops: Sequence[Operation]) -> list[Value]:
    """The results of all of `ops`, in order."""
    return [result for op in ops for result in op.results]


def entries(dictionary: Attribute, *left_out: str) -> dict[str, Attribute]:
    """What `..dictionary` stands for, less the names that the rule gives itself."""
    if not isinstance(dictionary, DictionaryAttr):
        raise Inapplicable("{} is not a dictionary", dictionary)
    return {k: v for k, v in dictionary.entries.items() if k not in left_out}


def once(function: Callable[..., T], *arguments: object) -> Callable[[], T]:
    """A call that is made when its answer is first needed, and never again."""
    answers: list[T] = []

    def answer() -> T:
        if not answers:
            answers.append(function(*arguments))
        return answers[0]

    return answer


def only(items: Sequence[T]) -> T:
    """The item of a list that must have just one."""
    if len(items) != 1:
        raise Inapplicable("there are {} where one is needed", len(items))
    return items[0]


def join(first: Sequence[T], second: Sequence[T]) -> list[T]:
    """`first + second`, within the limit on lengths."""
    check_length(len(first) + len(second))
    return [*first, *second]


def join_text(first: str, second: str) -> str:
    """`first + second`, within the limit on lengths."""
    check_length(len(first) + len(second))
    return first + second


def those_present(named: Mapping[str, Attribute | None]) -> dict[str, Attribute]:
    """The attributes, less the optional ones that are absent."""
    return {name: value for name, value in named.items() if value is not None}


def segment_sizes(*sizes: int) -> Attribute:
    """The value of `operandSegmentSizes` or `resultSegmentSizes`."""
    return segments.sizes_attribute(sizes)


def split(
    op: Operation, side: Literal["operands", "results"], arities: str, equally: bool
) -> list[list[Value]] | None:
    """The groups of an op's operands or results; None if they do not fit `arities`.

    Each arity is `1`, `?` or `*`. The sizes are in the op's segment attribute, unless
    the groups of variable length share the spare values `equally`.
    """
    values = op.operands if side == "operands" else list(op.results)
    if equally:
        sizes = segments.equal_sizes(len(values), arities)
    else:
        sizes = segments.segment_sizes(op, f"{side[:-1]}SegmentSizes")
    if len(sizes) != len(arities) or sum(sizes) != len(values):
        return None
    groups, start = [], 0
    for size, arity in zip(sizes, arities, strict=True):
        if size < (arity == "1") or (size > 1 and arity != "*"):
            return None
        groups.append(values[start : start + size])
        start += size
    return groups
