"""The types and attributes that a rule is tried on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regraft.dsl.model.program import Program
from regraft.dsl.model.rules import Rule
from regraft.dsl.model.terms import Call, Const
from regraft.dsl.model.walking import parts_of
from regraft.dsl.prover import floats
from regraft.runtime import functions as fn
from regraft.runtime.ir.attributes import Attribute
from regraft.runtime.ir.types import I1, TensorType, Type, VectorType
from regraft.runtime.text import parse_type

_USUAL = "i1 i8 i16 i32 i64 index f16 f32 f64"
USUAL_TYPES = tuple(map(parse_type, _USUAL.split()))
_TELL_TENSORS = {"is_tensor", "is_vector", "kind_of"}


class Space(NamedTuple):
    """Each value has one of `elements`, in the shape of one of `shapes`."""

    elements: tuple[Type, ...]
    shapes: tuple[Type, ...]


def is_modelled(type: Type) -> bool:
    sized = fn.is_signless(type) and 0 < fn.width(type) <= 1024
    return sized or fn.is_index(type) or floats.has_sort(type)


def space_of(program: Program, rule: Rule, chosen: Sequence[Type] | None) -> Space:
    """The `chosen` types, or else the usual ones and those that the rule spells out."""
    parts = list(parts_of([rule, *program.semantics.values(), *program.materializers]))
    named = [
        type
        for part in parts
        if isinstance(part, Const)
        and isinstance(type := getattr(part.value, "type", part.value), Type)
    ]
    elements = chosen or [
        *USUAL_TYPES,
        *filter(is_modelled, map(fn.scalar_type, named)),
    ]
    shapes: list[Type] = [I1, VectorType([2], I1)]
    if any(isinstance(p, Call) and p.callee.name in _TELL_TENSORS for p in parts):
        shapes.append(TensorType([2], I1))
    shaped = [type for type in named if fn.is_vector(type) or fn.is_tensor(type)]
    shapes += [fn.with_element_type(type, I1) for type in shaped]
    return Space(tuple(dict.fromkeys(elements)), tuple(dict.fromkeys(shapes)))


def literals_in(rules: Iterable[Rule]) -> list[Attribute]:
    found = (part.value for part in parts_of(rules) if isinstance(part, Const))
    return list(dict.fromkeys(value for value in found if isinstance(value, Attribute)))
