"""From an ODS `Op` record to an op definition."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from regraft.dsl.opdefs.definitions import Arity, AttributeDef, Group, OpDef
from regraft.dsl.opdefs.ods import cpp
from regraft.dsl.opdefs.ods.enums import held_by
from regraft.dsl.opdefs.ods.literals import buildable_type, default_of
from regraft.dsl.opdefs.ods.records import Record
from regraft.dsl.opdefs.ods.traits import TraitNames, cpp_name, expanded
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_expression
from regraft.runtime.ir.definitions import implied_traits
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Source

_TRAITS = {
    "IsCommutative": "commutative",
    "SameOperandsAndResultType": "same_type",
    "ConstantLike": "constant",
    "IsTerminator": "terminator",
    "IsIsolatedFromAbove": "isolated",
    "HasOnlyGraphRegion": "graph_regions",
    "SingleBlock": "single_block",
    "BranchOpInterface": "branch",
}
_EFFECTS = "MemoryEffectOpInterface"

# The rule language's equivalent of each C++ method on a type.
_TYPE_METHODS = {
    "getElementType": "element_type",
    "getInputs": "input_types",
    "getResults": "result_types",
}


def op_name(op: Record) -> str:
    dialect = op.child("opDialect")
    prefix = dialect.text("name") if dialect else ""
    return f"{prefix}.{op.text('opName')}".removeprefix(".")


def define_op(op: Record, trait_names: TraitNames) -> OpDef:
    traits = expanded(op.children("traits"))
    names = {cpp_name(trait) for trait in traits}
    arguments, results = _parts(op, "arguments"), _parts(op, "results")
    operands = [part for part in arguments if part[1].is_a("TypeConstraint")]
    in_dictionary = _keeps_attributes_in_dictionary(op)
    attributes = tuple(
        _attribute(name, record, in_dictionary)
        for name, record in arguments
        if name and (record.is_a("Attr") or record.is_a("Property"))
    )
    definition = OpDef(
        op_name(op),
        _groups(operands, "operand"),
        _groups(results, "result"),
        attributes,
        _groups(_parts(op, "regions"), "region"),
        _groups(_parts(op, "successors"), "successor"),
        operand_segments="AttrSizedOperandSegments" in names,
        result_segments="AttrSizedResultSegments" in names,
        summary=op.summary,
        place=op.place,
        segments_are_properties=not in_dictionary,
    )
    ours = {_TRAITS[name] for name in names if name in _TRAITS}
    # An attribute that is not called `value` is taken for the constant's value only if
    # the op has a folder.
    value = definition.constant_attribute
    if value != "value" and not (value and op.number("hasFolder")):
        ours.discard("constant")
    if not definition.looks_like_branch:
        ours.discard("branch")
    regions = [record for _, record in _parts(op, "regions")]
    if regions and all(map(_has_one_block, regions)):
        ours.add("single_block")
    if regions and "RegionKindInterface" in names:
        # Only the op's C++ says which regions are graphs, so assume that any may be.
        ours.add("graph_regions")
    if not _has_own_effects(op, traits):
        if "HasRecursiveMemoryEffects" in names:
            ours.add("recursively_pure")
        elif _EFFECTS in names:
            ours.add("pure")
    named = trait_names.of(traits)
    typed = _with_types(definition, [record for _, record in results], traits)
    from_operands = "same_type" in ours and bool(operands)
    unknown = not from_operands and any(result.type is None for result in typed)
    return replace(
        definition,
        results=typed,
        traits=frozenset(ours),
        named_traits=named - implied_traits(ours | named),
        infers_natively=unknown and "InferTypeOpInterface" in names,
    )


def _parts(op: Record, field: str) -> list[tuple[str, Record]]:
    """The name and constraint of each part, from inside any `Arg<>` or `Res<>`."""
    return [(name, part.child("constraint") or part) for name, part in op.dag(field)]


def _groups(parts: list[tuple[str, Record]], noun: str) -> tuple[Group, ...]:
    """The groups for `parts`. An unnamed one gets a name like `result` or `result0`."""
    groups = []
    for index, (name, constraint) in enumerate(parts):
        arity = _arity(constraint)
        suffix = index if len(parts) > 1 else "s" if arity == "variadic" else ""
        groups.append(Group(name or f"{noun}{suffix}", arity))
    return tuple(groups)


def _arity(constraint: Record) -> Arity:
    if any(map(constraint.is_a, ("Variadic", "VariadicRegion", "VariadicSuccessor"))):
        return "variadic"
    return "optional" if constraint.is_a("Optional") else "single"


def _keeps_attributes_in_dictionary(op: Record) -> bool:
    dialect = op.child("opDialect")
    return bool(
        dialect and not dialect.flag("usePropertiesForAttributes", default=True)
    )


def _has_one_block(region: Record) -> bool:
    """Whether a region's constraint allows no more than one block."""
    predicate = region.child("predicate")
    match cpp.parse(predicate.text("predExpr") if predicate else ""):
        case ast.Call(ast.Name("hasNItems" | "hasNItemsOrLess"), [_, ast.Constant(1)]):
            return True
    return False


def _attribute(name: str, record: Record, in_dictionary: bool) -> AttributeDef:
    optional = record.number("isOptional") or record.text("defaultValue")
    is_property = record.is_a("Property") or not in_dictionary
    enum, is_list = held_by(record)
    return AttributeDef(
        name, bool(optional), default_of(record), is_property, enum, is_list
    )


def _has_own_effects(op: Record, traits: list[Record]) -> bool:
    """Whether the op lists a memory effect, or computes its effects in C++."""
    for trait in traits:
        if cpp_name(trait) == _EFFECTS and (
            trait.is_a("OpInterface") or trait.children("effects")
        ):
            return True
    return any(
        decorator.text("baseEffectName").endswith("MemoryEffects::Effect")
        for _, part in (*op.dag("arguments"), *op.dag("results"))
        for decorator in part.children("decorators")
    )


def _with_types(
    op: OpDef, constraints: list[Record], traits: list[Record]
) -> tuple[Group, ...]:
    """The results of `op`, each with the way to work out its type, if there is one."""
    arities = {group.name: group.arity for group in (*op.operands, *op.results)}
    # For each part whose type is known, that type as an expression over the names of the
    # op's arguments.
    known = {g.name: f"type_of({g.name})" for g in op.operands if g.arity != "optional"}
    known |= {a.name: f"type_of({a.name})" for a in op.attributes if not a.optional}
    built: dict[str, Type] = {}
    for result, constraint in zip(op.results, constraints, strict=True):
        if result.arity == "single" and (type := buildable_type(constraint)):
            built[result.name] = type
            known[result.name] = f'type<"{type}">'

    def fits(source: str, target: str, template: str) -> bool:
        many = arities.get(source) == "variadic" or "_types(" in template
        return arities.get(target) == ("variadic" if many else "single")

    links = [link for trait in traits for link in _links(trait) if fits(*link)]
    for _ in op.results:
        for source, target, template in links:
            if source in known and target not in known:
                known[target] = template.format(known[source])
    return tuple(
        replace(result, type=built.get(result.name) or _derived(known.get(result.name)))
        for result in op.results
    )


def _links(trait: Record) -> Iterator[tuple[str, str, str]]:
    """The ways in which `trait` derives one part's type from another's.

    Each is a source part, a target part, and a template that gives the target's type when
    it is filled with the source's.
    """
    if trait.is_a("AllTypesMatch"):
        names = trait.strings("values")
        yield from ((a, b, "{}") for a in names for b in names if a != b)
    elif trait.is_a("TypesMatchWith"):
        source, target = trait.text("lhs"), trait.text("rhs")
        template = _template(cpp.parse(trait.text("transformer")))
        if template:
            yield source, target, template
        if template == "{}":
            yield target, source, template


def _template(node: ast.expr | None) -> str | None:
    match node:
        case ast.Name("_self"):
            return "{}"
        case ast.Call(ast.Name("cast"), [_, inner]):
            return _template(inner)
        case ast.Call(ast.Name("getI1SameShape"), [inner]):
            outer = 'with_element_type({}, type<"i1">)'
        case ast.Call(ast.Name("getElementTypeOrSelf"), [inner]):
            outer = "scalar_type({})"
        case ast.Call(ast.Attribute(inner, method), []) if method in _TYPE_METHODS:
            outer = f"{_TYPE_METHODS[method]}({{}})"
        case _:
            return None
    template = _template(inner)
    return template and outer.format(template)


@cache
def _derived(text: str | None) -> str | tree.Expr | None:
    """A part's name if `text` is just that part's type, or else `text` parsed."""
    if text is None:
        return None
    name = text.removeprefix("type_of(").removesuffix(")")
    return name if name.isidentifier() else parse_expression(Source(text, "<ODS>"))
