"""Op expressions and constants in a rewrite, which build what they describe."""

from __future__ import annotations

from dataclasses import replace

from regraft.dsl.checker.bodies import (
    calls,
    cases,
    expressions,
    matching,
    regions as new_regions,
)
from regraft.dsl.checker.state.context import Context
from regraft.dsl.checker.state.op_table import defined_here
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.scope import Entry
from regraft.dsl.checker.values import (
    coercions,
    converting,
    groups,
    requirements,
    value_types,
)
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import (
    ANY,
    ATTR,
    BLOCK,
    REGION,
    STRING,
    TYPE,
    TYPES,
    VALUE,
    VALUES,
    Kind,
    list_of,
)
from regraft.dsl.model.rules import Bind, Build, Edit, NamedAttribute
from regraft.dsl.model.terms import Apply, Call, Const, Term, Var
from regraft.dsl.opdefs.definitions import Group, OpDef, arities
from regraft.dsl.syntax import tree
from regraft.dsl.wording import counted, excerpt
from regraft.runtime.functions.registry import Builtin
from regraft.runtime.ir.types import Type
from regraft.runtime.support.diagnostics import did_you_mean, note

_TYPED_BY_LAST_ARGUMENT = ("int_attr", "float_attr", "bits_attr")


def _need_rewrite(body: Context, span: tree.Span) -> None:
    if body.section == "fold":
        hint = note("fold to an attribute to get a constant, or write a Pattern")
        raise refuse(span, "a fold builds no ops", hint)
    if body.section != "rewrite":
        hint = note("a Constraint can match ops, and a Rewrite can build them")
        raise refuse(span, "an op cannot be matched or built here", hint)
    body.need_unconditional(span, "building an op")


def build_op(body: Context, node: tree.OpExpr) -> Var:
    _need_rewrite(body, node.span)
    names = matching.op_names(body, node.names)
    if len(names) != 1:
        raise refuse(node.span, "an op that is built needs exactly one name")
    (name,) = names
    definition = body.unit.ops.merged.get(name)
    listed = list_side(body, node.operands or (), definition, "operands", node.span)
    named = body.each(node.attributes, lambda entry: attribute(body, names, entry))
    named += segments(body, listed, definition, "operands", named, node.span)
    fillers: list[tuple[Term, new_regions.Filler]] = []
    moved: list[Term] = []
    regions = _parts(body, node, "regions", REGION, definition, fillers, moved)
    successors = _parts(body, node, "successors", BLOCK, definition, fillers, moved)
    if definition:
        named = _need_attributes(definition, named, node.span)
    if node.results is None or any(_open_name(body, r) for r in node.results):
        inferred = _infer_types(body, name, listed, named, node.span)
    else:
        inferred = list_side(body, node.results, definition, "results", node.span)
    if inferred is None:
        types: Term = Var("types", TYPES, node.span)
        assert isinstance(types, Var)
        body.rewrite.awaited[types] = None
    else:
        types = terms.flatten(TYPE, inferred.items)
        named += segments(body, inferred, definition, "results", named, node.span)
    _name_types(body, node.results or (), types)
    named = with_spreads(named, definition)
    declared = definition.properties if definition else ()
    variable = body.variable(name.rpartition(".")[2], Kind("Op", ops=names), node.span)
    body.rewrite.built[variable] = Build(
        variable,
        name,
        terms.flatten(VALUE, listed.items),
        types,
        tuple(entry for entry in named if entry.name not in declared),
        tuple(entry for entry in named if entry.name in declared),
        regions,
        successors,
        node.span,
    )
    body.act(body.rewrite.built[variable])
    for region in moved:
        requirements.note_moved(body, region, node.span)
    for index, fill in fillers:
        own = Apply("regions", (variable,), list_of(REGION))
        fill(Apply("item", (own, index), REGION))
    return variable


def _open_name(body: Context, node: tree.Expr) -> tree.Name | None:
    """The variable that `node` is, if it stands for result types yet to be inferred."""
    if isinstance(node, tree.Declare):
        return node.name
    entry = body.lookup(node) if isinstance(node, tree.Name) else None
    if (
        entry
        and isinstance(entry.meaning, Var)
        and entry.meaning in body.rewrite.open_types
    ):
        assert isinstance(node, tree.Name)
        return node
    return None


def _name_types(body: Context, nodes: tuple[tree.Expr, ...], types: Term) -> None:
    """As in PDL, the open variables among `nodes` now stand for the op's `types`."""
    if not any(_open_name(body, node) for node in nodes):
        return
    for index, node in enumerate(nodes):
        name = _open_name(body, node)
        if name is None and not isinstance(node, tree.Name | tree.MlirLiteral):
            return
        is_range = expressions.term(body, node).kind == TYPES
        if is_range and index < len(nodes) - 1:
            return
        if name and name.text != "_":
            rest = Apply("slice", (types, terms.integer(index), terms.NONE), TYPES)
            meaning = rest if is_range else _item(types, index)
            body.scope.entries[name.text] = Entry(meaning, name.span, -1)


def list_side(
    body: Context,
    nodes: tuple[tree.Expr, ...],
    definition: OpDef | None,
    side: groups.Side,
    span: tree.Span,
) -> groups.Listed:
    """The operands or the result types of an op that is built or edited."""
    given = calls.arguments_of(body, nodes)
    listed = groups.arrange(body, given, definition, side, span)
    declared = arities(getattr(definition, side)) if definition else ""
    items = []
    for index, item in enumerate(listed.items):
        one = declared[index] == "1" if listed.grouped else set(declared) == {"1"}
        if listed.layout[index] == "1" and item.kind.element:
            item = terms.only(item)
        if side == "operands":
            item = converting.operands(body, item, span, one=one)
        elif not one:
            item = converting.spread(item)
        items.append(item)
    return listed._replace(items=items)


def attribute(
    body: Context, ops: tuple[str, ...], entry: tree.AttributeEntry
) -> NamedAttribute:
    if entry.mode == "spread" and entry.value:
        spread = Apply("entries", (expressions.typed(body, entry.value, ATTR),), ANY)
        return NamedAttribute(entry.name.text, spread, spread=True)
    body.unit.ops.check_attribute(ops, entry.name)
    cases.expect(body, ops, entry)
    if entry.mode == "absent":
        hint = note("leave it out, or remove it from an op with 'unset'")
        raise refuse(
            entry.span, "'not' on an attribute only makes sense in a match", hint
        )
    if entry.value is None:
        return NamedAttribute(entry.name.text, matching.UNIT)
    wanted = ATTR.or_absent if entry.mode == "optional" else ATTR
    value = expressions.typed(body, entry.value, wanted)
    return NamedAttribute(entry.name.text, value, value.kind.optional)


def with_spreads(
    named: list[NamedAttribute], definition: OpDef | None
) -> list[NamedAttribute]:
    """`named`, where no `..` brings a name that is given by itself.

    Nor does it bring another op's segment sizes, if regraft knows the op's own.
    """
    names = [entry.name for entry in named if not entry.spread]
    names += ["operandSegmentSizes", "resultSegmentSizes"] if definition else []
    left_out = [terms.string(name) for name in dict.fromkeys(names)]
    return [
        (
            replace(
                entry, value=Apply("entries", (*entry.value.arguments, *left_out), ANY)
            )
            if entry.spread and isinstance(entry.value, Apply)
            else entry
        )
        for entry in named
    ]


def segments(
    body: Context,
    listed: groups.Listed,
    definition: OpDef | None,
    side: groups.Side,
    given: list[NamedAttribute],
    span: tree.Span,
) -> list[NamedAttribute]:
    """The attribute with the size of each group, if the op has one."""
    name = f"{side[:-1]}SegmentSizes"
    if not definition or not groups.has_segments(definition, side):
        return []
    if any(entry.name == name for entry in given):
        return []
    declared: tuple[Group, ...] = getattr(definition, side)
    sizes = [value_types.size_of(body, item) for item in listed.items]
    if not listed.grouped:
        required = sum(group.arity == "single" for group in declared)
        if sizes != [terms.integer(1)] * required:
            message = f"'{definition.name}' records the size of each group of {side}"
            wanted = counted(len(declared), "group")
            raise refuse(
                span, f"{message}: list all {wanted}", defined_here(definition)
            )
        sizes = [terms.integer(int(group.arity == "single")) for group in declared]
    return [NamedAttribute(name, Apply("segment_sizes", tuple(sizes), ATTR))]


def _need_attributes(
    definition: OpDef, named: list[NamedAttribute], span: tree.Span
) -> list[NamedAttribute]:
    """`named`, where the rule does not apply if a required attribute is absent."""
    given = {entry.name for entry in named}
    required = [a.name for a in definition.attributes if not a.optional]
    missing = [f"'{name}'" for name in required if name not in given]
    if missing and not any(entry.spread for entry in named):
        noun = "attribute" if len(missing) == 1 else "attributes"
        message = f"'{definition.name}' needs the {noun} {', '.join(missing)}"
        raise refuse(span, message, defined_here(definition))
    return [
        (
            NamedAttribute(entry.name, terms.present(entry.value))
            if entry.value and entry.name in required
            else entry
        )
        for entry in named
    ]


def _parts(
    body: Context,
    node: tree.OpExpr,
    what: str,
    single: Kind,
    definition: OpDef | None,
    fillers: list[tuple[Term, new_regions.Filler]],
    moved: list[Term],
) -> Term:
    """The regions or successors of a built op. Regions that are left out are empty.

    For a region that is written out or cloned, `fillers` gains its index and its filler.
    `moved` gains the variables of those that give up their blocks.
    """
    nodes: tuple[tree.Expr, ...] | None = getattr(node, what)
    declared: tuple[Group, ...] = getattr(definition, what) if definition else ()
    required = sum(group.arity == "single" for group in declared)
    if nodes is None and single == REGION:
        return terms.make_list(REGION, *[Apply("empty_region", (), REGION)] * required)
    items: list[Term] = []

    def add(part: tree.Expr) -> None:
        if single == REGION and (fill := new_regions.filler(body, part)):
            fillers.append((terms.length(terms.flatten(REGION, items)), fill))
            items.append(Apply("new_region", (), REGION))
            return
        found = expressions.entity(body, part)
        item = coercions.single_or_range(body, found, single, part.span)
        if isinstance(found, Var) and single == REGION:
            moved.append(found)
        items.append(converting.region(body, item, node.span))

    body.each(nodes or (), add)
    listed = terms.flatten(single, items)
    written = terms.elements(listed)
    if len(set(moved)) < len(moved):
        raise refuse(
            node.span, "a region moves into the op, so it can be given only once"
        )
    if definition and written is not None and len(written) != required:
        if len(written) < required or required == len(declared):
            has = counted(required, what[:-1])
            message = f"'{definition.name}' has {has}, but this gives {len(written)}"
            raise refuse(node.span, message, defined_here(definition))
    return listed


def _infer_types(
    body: Context,
    name: str,
    operands: groups.Listed,
    named: list[NamedAttribute],
    span: tree.Span,
) -> groups.Listed | None:
    """The result types, if a definition of the op gives them all."""
    for definition in body.unit.ops.variants(name):
        known = _named_parts(definition, operands, named)
        types = []
        for group in definition.results:
            found = _result_type(body, definition, group, known, operands)
            if found is None:
                break
            types.append(found)
            known.setdefault(group.name, found)
        else:
            layout = "".join("*" if type.kind.element else "1" for type in types)
            return groups.Listed(types, layout, True)
    return None


def _named_parts(
    definition: OpDef, operands: groups.Listed, named: list[NamedAttribute]
) -> dict[str, Term]:
    known: dict[str, Term] = {
        a.name: Const(a.default, ATTR) for a in definition.attributes if a.default
    }
    if any(entry.spread for entry in named):
        known.clear()  # What is spread may take the place of a default.
    known |= {entry.name: entry.value for entry in named if entry.value}
    if operands.grouped:
        for group, item in zip(definition.operands, operands.items, strict=True):
            several = group.arity != "single"
            known[group.name] = terms.flatten(VALUE, [item]) if several else item
            if not several and item.kind.element:
                known[group.name] = terms.only(item)
        return known
    whole = terms.flatten(VALUE, operands.items)
    for index, group in enumerate(definition.operands):
        if group.arity == "single":
            known[group.name] = _item(whole, index)
            continue
        if index == len(definition.operands) - 1:
            bounds = (terms.integer(index), terms.NONE)
            known[group.name] = Apply("slice", (whole, *bounds), VALUES)
        break
    return known


def _item(items: Term, index: int) -> Term:
    written = terms.elements(items)
    if written is not None and index < len(written):
        return written[index]
    return terms.checked("at", items.kind.element or VALUE, items, terms.integer(index))


def _result_type(
    body: Context,
    definition: OpDef,
    group: Group,
    known: dict[str, Term],
    operands: groups.Listed,
) -> Term | None:
    rule = group.type
    if rule is None:
        whole = terms.flatten(VALUE, operands.items)
        shared = "same_type" in definition.traits and terms.elements(whole) != ()
        if shared and group.arity == "single":
            return value_types.type_of(body, _item(whole, 0))
        return None
    if isinstance(rule, Type):
        return Const(rule, TYPE) if group.arity == "single" else None
    if isinstance(rule, str):
        source = known.get(rule)
        if source is None or source.kind in (TYPE, TYPES):
            return source
        if source.kind.plain == ATTR:
            return value_types.type_of_attribute(source)
        return value_types.type_of(body, source)
    return declared_type(body, definition, group, known)


def declared_type(
    body: Context, definition: OpDef, group: Group, known: dict[str, Term]
) -> Term | None:
    """The value of the `= EXPR` of a result, given the op's parts by name."""
    assert isinstance(group.type, tree.Node)
    parts = [part.name for part in definition.operands]
    parts += [part.name for part in definition.attributes]
    words = set(tree.names_in(group.type))
    if any(name in words and name not in known for name in parts):
        return None
    with body.inside(body.unit.scope):
        body.scope.entries |= {name: Entry(term) for name, term in known.items()}
        wanted = TYPE if group.arity == "single" else TYPES
        return expressions.typed(body, group.type, wanted)


def build_constant(body: Context, node: tree.Call) -> Var:
    """`constant(value)` or `constant(value, type)`, built by a dialect's materializer."""
    _need_rewrite(body, node.span)
    if len(node.arguments) != 2:
        requirements.need_count("constant", 1, len(node.arguments), node.span)
    first, *rest = node.arguments
    written = expressions.typed(body, first, ATTR)
    value = body.hold(written, "value", first.span)
    if rest:
        type = expressions.typed(body, rest[0], TYPE)
    elif (
        isinstance(written, Call)
        and written.callee.name in _TYPED_BY_LAST_ARGUMENT
        and isinstance(written.callee, Builtin)
    ):
        type = written.arguments[-1]
    else:
        type = value_types.type_of_attribute(value)
    type = body.hold(type, "value_type", first.span)
    found = Apply("find_materializer", (_dialect(body, node), value, type), ANY)
    materializer = body.variable("materializer", ANY, node.span)
    step = Bind(materializer, found, excerpt(node.span.text), node.span)
    if body.is_late(found):
        body.act(step)
    else:
        body.require(step)
    variable = body.variable("constant", VALUE, node.span)
    body.act(Edit("materialize", (materializer, value, type), node.span, variable))
    body.rewrite.late_types[variable] = type
    return variable


def _dialect(body: Context, node: tree.Call) -> Term:
    """The dialect whose materializer builds the constant."""
    root = body.match.root
    if node.dialect:
        dialects = [node.dialect.text]
    elif body.abstract:
        return terms.string("")
    else:
        names = root.kind.ops if root else ()
        dialects = list(dict.fromkeys(name.partition(".")[0] for name in names))
    if not dialects:
        message = "the root does not tell which dialect should build this constant"
        raise refuse(node.span, message, note("name one, as in 'constant<arith>(...)'"))
    known = body.unit.materialized
    for dialect in dialects:
        if dialect not in known:
            hint = did_you_mean(dialect, known)
            raise refuse(
                node.span,
                f"the dialect '{dialect}' has no materializer{hint}",
                note(f"define 'Materializer {dialect}(value: Attr, t: Type)'"),
                note("or use another dialect's, as in 'constant<arith>(...)'"),
            )
    if len(dialects) > 1 and root:
        return Apply("dialect", (root,), STRING)
    return terms.string(dialects[0])
