"""What an xDSL op class wants of an op's attributes, properties and segment sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from xdsl import ir as xdsl, irdl
from xdsl.dialects.builtin import DenseArrayBase, i32

from regraft.runtime.bridges.xdsl.terms import Refused, Terms
from regraft.runtime.ir import Operation

Named: TypeAlias = dict[str, xdsl.Attribute]

# The attributes that hold segment sizes, and the part of an op that each divides.
_SEGMENTS = {
    "operandSegmentSizes": "operands",
    "resultSegmentSizes": "results",
    "regionSegmentSizes": "regions",
    "successorSegmentSizes": "successors",
}


class OpClass:
    """Wraps an xDSL op class. A class with no IRDL definition accepts any attributes."""

    def __init__(self, cls: type[xdsl.Operation]) -> None:
        self.create = cls.create
        self._properties: frozenset[str] | None = None
        self._required: list[str] = []
        self._defaults: Named = {}
        self._segments: dict[str, Sequence[object]] = {}
        if issubclass(cls, irdl.IRDLOperation):
            definition = cls.get_irdl_definition()
            self._properties = frozenset(definition.properties)
            for name, part in (definition.attributes | definition.properties).items():
                if isinstance(part, irdl.OptionalDef):
                    continue
                self._required.append(name)
                if part.default_value is not None:
                    self._defaults[name] = part.default_value
            for option in definition.options:
                if isinstance(option, irdl.AttrSizedSegments):
                    groups = getattr(definition, _SEGMENTS[option.attribute_name])
                    self._segments[option.attribute_name] = [g for _, g in groups]
        # Keyed by the `id`s of an op's attribute and property mappings, which all the
        # ops that one rule builds share.
        self._arranged: dict[tuple[int, int], tuple[Named, Named]] = {}

    def arrange_new(self, op: Operation, terms: Terms) -> tuple[Named, Named]:
        """`arrange` for a built op. The answer is shared, and `create` copies it."""
        key = id(op.attributes), id(op.properties)
        if self._segments or key not in self._arranged:
            self._arranged[key] = self.arrange(op, terms, {})
        return self._arranged[key]

    def arrange(self, op: Operation, terms: Terms, kept: Named) -> tuple[Named, Named]:
        """The xDSL attributes and properties for `op`.

        `kept` has xDSL's objects for the unchanged ones, which need no translation.
        """
        named: Named = {}
        for ours in (op.attributes, op.properties):
            for name, value in ours.items():
                named[name] = kept[name] if name in kept else terms.back(value)
        for name, default in self._defaults.items():
            named.setdefault(name, default)
        for name, groups in self._segments.items():
            count, given = len(getattr(op, _SEGMENTS[name])), named.get(name)
            if (
                not isinstance(given, DenseArrayBase)
                or sum(given.get_values()) != count
            ):
                named[name] = DenseArrayBase.from_list(i32, _sizes(name, groups, count))
        for name in self._required:
            if name not in named:
                raise Refused(f"no '{name}', which its class requires")
        declared = op.properties if self._properties is None else self._properties
        attributes: Named = {}
        properties: Named = {}
        for name, theirs in named.items():
            (properties if name in declared else attributes)[name] = theirs
        return attributes, properties


def _sizes(name: str, groups: Sequence[object], count: int) -> list[int]:
    """The one way to divide `count` things among `groups`."""
    varying = [g for g in groups if isinstance(g, irdl.VariadicDef)]
    spare = count - (len(groups) - len(varying))
    all_optional = all(isinstance(g, irdl.OptionalDef) for g in varying)
    if spare == 0 or (all_optional and spare == len(varying)):
        each = min(spare, 1)
    elif spare > 0 and len(varying) == 1 and not all_optional:
        each = spare
    else:
        raise Refused(
            f"{count} {_SEGMENTS[name]}, and no {name} to divide them among its "
            f"{len(groups)} groups; give the rules its definition, with `import dialect`"
        )
    return [each if isinstance(g, irdl.VariadicDef) else 1 for g in groups]
