"""What to try for an attribute of a matched op, when nothing says what it holds.

The attribute is tried as a number of each likely type, as flags, as each of a list of
literals, and as an `Other`, which stands for all the rest. If a rule compares it with
something that was not tried, `Overlooked` is raised, and the proof starts again with
that as one more guess.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from regraft.dsl.prover.attributes import (
    FLAG_NAMES,
    Attr,
    Flags,
    Guess,
    Number,
    Other,
    Symbolic,
)
from regraft.dsl.prover.graph import ABSENT, OpNode, Slot
from regraft.dsl.prover.paths import Path
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import Attribute, UnitAttr
from regraft.runtime.ir.types import I64, FloatType, IntegerType, TensorType, Type

_USUAL: tuple[Guess, ...] = (
    *(I64, IntegerType(32), FloatType("f64"), FloatType("f32"), TensorType([2], I64)),
    *(IntegerType(128, "signed"), IntegerType(128, "unsigned")),
    TensorType([2], FloatType("f64")),
    UnitAttr(),
)


def any_attribute(
    path: Path, node: OpNode, guesses: Iterable[Guess], *, optional: bool
) -> Slot:
    """A case for each kind of attribute that the prover can tell apart."""
    own = [value.type for value in (*node.results, *node.operands)]
    own = [t for t in own if not fn.is_shaped(t) or fn.has_static_shape(t)]
    tried = list(dict.fromkeys([*own, *map(fn.scalar_type, own), *_USUAL, *guesses]))
    makers: list[Callable[[], Symbolic]] = [
        *(partial(Number.fresh, path, t) for t in tried if isinstance(t, Type)),
        *(partial(Flags.fresh, path, enum) for enum in FLAG_NAMES),
    ]
    return _one_of(path, [*[None] * optional, *makers], tried)


def no_number(path: Path, node: OpNode, guesses: Iterable[Guess]) -> Slot:
    """An attribute for a constant op, which may be anything but a number."""
    return _one_of(path, [], list(dict.fromkeys([node.results[0].type, *guesses])))


def _one_of(
    path: Path, first: Sequence[Callable[[], Symbolic] | None], tried: list[Guess]
) -> Slot:
    literals = [guess for guess in tried if isinstance(guess, Attribute)]
    types = [guess for guess in tried if isinstance(guess, Type)]
    options: list[Callable[[], Symbolic] | Attr | None] = [*first, *literals]
    found = path.choose([*options, partial(Other.fresh, path, types)])
    if not callable(found):
        return ABSENT if found is None else Slot(found)
    made = found()
    if not isinstance(made, Flags):
        made.tried = frozenset(tried)
    return Slot(made)
