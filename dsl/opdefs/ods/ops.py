"""From an ODS `Op` record to an op definition."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from regraft.dsl.opdefs.definitions import Arity, AttributeDef, Group, OpDef
from regraft.dsl.opdefs.ods import cpp
from regraft.dsl.opdefs.ods.literals import buildable_type, default_of
from regraft.dsl.opdefs.ods.records import Record
from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_expression
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import Source

_TRAITS = {
    "IsCommutative": "commutative",
    "SameOperandsAndResultType": "same_type",
    "ConstantLike": "constant",
    "IsTerminator": "terminator",
    "IsIsolatedFromAbove": "isolated",
    "HasOnlyGraphRegion": "graph_regions",
}
_EFFECTS = "MemoryEffectOpInterface"

# What C++'s methods on a type are in the rule language.
_TYPE_METHODS = {
    "getElementType": "element_type",
    "getInputs": "input_types",
    "getResults": "result_types",
}


def op_name(op: Record) -> str:
    dialect = op.child("opDialect")
    prefix = dialect.text("name") if dialect else ""
    return f"{prefix}.{op.text('opName')}".removeprefix(".")


def traits_of(op: Record) -> list[Record]:
    """The traits of `op`, with those in lists and those that its interfaces extend."""
    found: dict[Record, None] = {}
    pending = op.children("traits")[::-1]
    while pending:
        trait = pending.pop()
        if trait not in found:
            found[trait] = None
            pending += [*trait.children("traits"), *trait.children("baseInterfaces")]
    return list(found)


def define_op(op: Record) -> OpDef:
    traits = traits_of(op)
    names = {_trait_name(trait) for trait in traits}
    arguments, results = _parts(op, "arguments"), _parts(op, "results")
    operands = [part for part in arguments if part[1].is_a("TypeConstraint")]
    attributes = tuple(
        _attribute(name, record)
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
    )
    ours = {_TRAITS[name] for name in names if name in _TRAITS}
    if not definition.attribute("value") or len(results) != 1:
        ours.discard("constant")
    if not _has_own_effects(op, traits):
        if "HasRecursiveMemoryEffects" in names:
            ours.add("recursively_pure")
        elif _EFFECTS in names:
            ours.add("pure")
    typed = _with_types(definition, [record for _, record in results], traits)
    from_operands = "same_type" in ours and bool(operands)
    unknown = not from_operands and any(result.type is None for result in typed)
    return replace(
        definition,
        results=typed,
        traits=frozenset(ours),
        infers_natively=unknown and "InferTypeOpInterface" in names,
    )


def _trait_name(trait: Record) -> str:
    return trait.text("cppInterfaceName") or trait.text("trait").removesuffix("::Trait")


def _parts(op: Record, field: str) -> list[tuple[str, Record]]:
    """The name and constraint of each part, from inside any `Arg<>` or `Res<>`."""
    return [(name, part.child("constraint") or part) for name, part in op.dag(field)]


def _groups(parts: list[tuple[str, Record]], noun: str) -> tuple[Group, ...]:
    """A part without a name is called `result`, `results` or `result0`, and so on."""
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


def _attribute(name: str, record: Record) -> AttributeDef:
    optional = record.number("isOptional") or record.text("defaultValue")
    return AttributeDef(name, bool(optional), default_of(record))


def _has_own_effects(op: Record, traits: list[Record]) -> bool:
    """Whether the op lists a memory effect, or leaves it to C++ to say."""
    for trait in traits:
        if _trait_name(trait) == _EFFECTS and (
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
    # A type that is known, as an expression over the names of the op's arguments.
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
    """A source, a target, and a template that makes the one's type into the other's."""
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
    """A name, where the type is simply that part's, or else the parsed expression."""
    if text is None:
        return None
    name = text.removeprefix("type_of(").removesuffix(")")
    return name if name.isidentifier() else parse_expression(Source(text, "<ODS>"))
