"""Turns the objects that textX builds from grammar.tx into the syntax tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.precedence import Operator, OperatorRun, cover
from regraft.dsl.syntax.scalars import inside, number_value, string_value
from regraft.dsl.syntax.tokens import Excerpt
from regraft.dsl.syntax.tree import Span
from regraft.runtime.support.diagnostics import RegraftError

# An object of a class that textX makes at run time, named after its rule.
Parsed = Any

_ENTITIES = (
    tree.Name,
    tree.Declare,
    tree.OpExpr,
    tree.Member,
    tree.MlirLiteral,
    tree.Case,
)


def _rule(node: Parsed) -> str:
    return type(node).__name__


def _prefix(span: Span, word: str) -> tree.Name:
    """The name `word`, with which `span` begins."""
    return tree.Name(Span(span.source, span.start, span.start + len(word)), word)


class TreeBuilder:
    """Builds the nodes for one excerpt of a file.

    `docs` has the `///` comments, by the offset of the token that follows each.
    """

    def __init__(self, excerpt: Excerpt, docs: dict[int, str]) -> None:
        self._excerpt = excerpt
        self._docs = docs
        self._defines_where = any(
            kind.text in ("Constraint", "Rewrite") and name.text == "where"
            for kind, name in pairwise(excerpt.tokens)
        )

    def _span(self, node: Parsed) -> Span:
        return self._excerpt.span(node._tx_position, node._tx_position_end)

    def _name(self, node: Parsed) -> tree.Name:
        span = self._span(node)
        if _rule(node) == "String":
            return tree.Name(span, string_value(span))
        return tree.Name(span, node.text.replace(" ", ""))

    def _names(self, nodes: Iterable[Parsed]) -> tuple[tree.Name, ...]:
        return tuple([self._name(node) for node in nodes])

    def _case_name(self, node: Parsed) -> tree.Name:
        bare, quote, quoted = node.text.partition('"')
        return tree.Name(self._span(node), bare.replace(" ", "") + quote + quoted)

    def _optional_name(self, node: Parsed) -> tree.Name | None:
        return None if node is None else self._name(node)

    # Declarations

    def declarations(self, node: Parsed) -> tuple[tree.Declaration, ...]:
        """The declarations of a file, a group or a table."""
        return tuple([self._declaration(each) for each in node.declarations])

    def _declaration(self, node: Parsed) -> tree.Declaration:
        span = self._span(node)
        doc = self._docs.get(span.start, "")
        match _rule(node):
            case "Rule":
                name = self._optional_name(node.name)
                options = self._options(node.options)
                body = self._body(node.body)
                return tree.Rule(span, node.kind, name, options, body, doc)
            case "HelperDeclaration":
                return self._helper(node)
            case "OpDeclaration":
                return tree.OpDeclaration(
                    span,
                    self._name(node.name),
                    self._fields(node.operands),
                    tuple(map(self._field, node.attributes)),
                    self._fields(node.regions),
                    self._fields(node.successors),
                    self._fields(node.results),
                    self._options(node.traits),
                    doc,
                )
            case "Definition":
                return tree.Definition(
                    span,
                    node.kind,
                    self._name(node.name),
                    self._fields(node.parameters),
                    tuple(map(self._field, node.cases)),
                    self._options(node.options),
                    self._optional_name(node.text),
                    doc,
                )
            case "Include":
                return tree.Include(span, self._name(node.path).text)
            case "ImportDialect":
                quoted = _rule(node.name) == "String"
                return tree.ImportDialect(span, self._name(node.name).text, quoted)
            case "Table":
                variables = self._names(node.variables)
                rows = tuple(self._names(row.names) for row in node.rows)
                return tree.Table(span, variables, rows, self.declarations(node))
            case "Group":
                members = self.declarations(node)
                return tree.Group(span, self._name(node.name), members, doc)
            case "Use":
                return tree.Use(span, self._name(node.name))
            case "Legality":
                return tree.Legality(
                    span,
                    node.word == "legal",
                    node.recursive,
                    self._names(node.dialects),
                    self._optional(node.subject),
                    self._optional(node.condition),
                    doc,
                )
            case "Conversion":
                subject, value = self._expressions([node.subject, node.value])
                condition = self._optional(node.condition)
                return tree.Conversion(span, subject, condition, value, doc)
            case "Shaped":
                options = self._options(node.options)
                return tree.Shaped(span, self._name(node.name), options)
            case "Retype":
                return tree.Retype(span, self.expression(node.subject), doc)
            case "Test":
                return tree.Test(
                    span,
                    self._name(node.name),
                    self._options(node.options),
                    self._text(node.input),
                    node.outcome,
                    None if node.expected is None else self._text(node.expected),
                    doc,
                )
            case "Semantics":
                subject = self.expression(node.subject)
                return tree.Semantics(span, subject, self._body(node.body), doc)
            case "Transform":
                return tree.Transform(
                    span,
                    self._name(node.name),
                    self._parameters(node.parameters),
                    self._parameters(node.results),
                    self._options(node.options),
                    self._body_or_code(node.body),
                    doc,
                )
        raise AssertionError(_rule(node))

    def _text(self, node: Parsed) -> tree.Name:
        span = self._span(node)
        raw = span.text.startswith('"""')
        return tree.Name(span, span.text[3:-3] if raw else string_value(span))

    def _options(self, nodes: Iterable[Parsed]) -> tuple[tree.Option, ...]:
        return tuple(
            tree.Option(self._span(n), self._name(n.name), self._arguments(n.arguments))
            for n in nodes
        )

    def _fields(self, node: Parsed) -> tuple[tree.Field, ...]:
        return () if node is None else tuple(map(self._field, node.items))

    def _field(self, node: Parsed) -> tree.Field:
        return tree.Field(
            self._span(node),
            self._name(node.name),
            node.optional,
            self._optional_name(node.kind),
            self._optional(node.default),
        )

    def _helper(self, node: Parsed) -> tree.Helper:
        span = self._span(node)
        results = node.signature.results
        return tree.Helper(
            span,
            node.kind,
            self._optional_name(node.name),
            self._parameters(node.signature.parameters),
            None if results is None else self._parameters(results.items),
            self._body_or_code(node.body),
            self._docs.get(span.start, ""),
        )

    def _body_or_code(self, node: Parsed) -> tree.Body | tree.Code | None:
        if _rule(node) == "Code":
            code = inside(self._span(node.text))
            return tree.Code(code, "python" if node.python else "c++")
        return None if node is None else self._body(node)

    def _parameters(self, nodes: Iterable[Parsed]) -> tuple[tree.Parameter, ...]:
        parameters = []
        for node in nodes:
            name = self._optional_name(node.name)
            constraint = self._parameter_type(node.constraint)
            consumes = getattr(node, "consumes", False)
            parameters.append(
                tree.Parameter(self._span(node), name, constraint, consumes)
            )
        return tuple(parameters)

    def _parameter_type(
        self, node: Parsed
    ) -> tree.Constraint | tree.Helper | tree.HelperType:
        if _rule(node) != "HelperType":
            return self._constraint(node)
        results = None if node.results is None else self._parameters(node.results.items)
        parameters = self._parameters(node.parameters)
        return tree.HelperType(self._span(node), node.kind, parameters, results)

    # Constraints

    def _constraints(self, node: Parsed) -> tuple[tree.Constraint | tree.Helper, ...]:
        return () if node is None else tuple([self._constraint(n) for n in node.items])

    def _constraints_among(
        self, nodes: Iterable[Parsed]
    ) -> tuple[tree.Constraint, ...]:
        """The kinds of a list's elements."""
        kinds = []
        for found in map(self._constraint, nodes):
            if isinstance(found, tree.Helper):
                message = "expected the type of the list's elements, found a helper"
                raise RegraftError.at(found.span.place, message)
            kinds.append(found)
        return tuple(kinds)

    def _constraint(self, node: Parsed) -> tree.Constraint | tree.Helper:
        span = self._span(node)
        match _rule(node):
            case "PlainConstraint":
                return tree.Constraint(span, tree.Name(span, node.text))
            case "TypedConstraint":
                name = self._name(node.name)
                return tree.Constraint(span, name, type=self._postfix(node.type))
            case "OpConstraint":
                ops = self._names(node.ops)
                return tree.Constraint(span, _prefix(span, "Op"), ops=ops)
            case "OpsConstraint":
                ops = self._names(node.ops)
                return tree.Constraint(span, _prefix(span, "Ops"), ops=ops)
            case "TupleConstraint":
                found = self._constraints_among(node.parts)
                return tree.Constraint(span, _prefix(span, ""), parts=found)
            case "ListConstraint":
                (element,) = self._constraints_among([node.element])
                return tree.Constraint(span, _prefix(span, "List"), element=element)
            case "InlineHelper":
                return self._helper(node)
        raise AssertionError(_rule(node))

    # Statements

    def _body(self, node: Parsed) -> tree.Body:
        if _rule(node) in ("Arrow", "StepArrow"):
            statement = self._statement(node.statement)
            return tree.Body(self._span(node), (statement,), arrow=True)
        return tree.Body(self._span(node), self._statements(node))

    def _statements(self, block: Parsed) -> tuple[tree.Statement, ...]:
        if block is None:
            return ()
        return tuple([self._statement(node) for node in block.statements])

    def _statement(self, node: Parsed) -> tree.Statement:
        span = self._span(node)
        match _rule(node):
            case "Compound":
                return replace(self._statement(node.statement), span=span)
            case "If":
                return self._if(node)
            case "For":
                head, body = self._for(node.clause), self._body(node.body)
                return tree.For(span, head.target, head.items, body, head.condition)
            case "At":
                anchor = self.expression(node.anchor)
                return tree.At(span, node.place, anchor, self._body(node.body))
            case "Assign":
                value = self.expression(node.value)
                return tree.Assign(span, self._name(node.target), value)
            case "Let" if node.unpack is not None:
                value = self.expression(node.value)
                return tree.LetParts(span, self._unpack(node.unpack), value)
            case "Let":
                name = self._name(node.name)
                constraints = self._constraints(node.constraints)
                first = self._optional(node.value)
                return tree.Let(span, name, constraints, first, node.mutable)
            case "Return":
                return tree.Return(span, self.expression(node.value))
            case "Evaluate":
                value = self.expression(node.value)
                if node.pattern is not None:
                    return tree.Is(span, value, self.expression(node.pattern))
                if node.region is not None:
                    return tree.In(span, value, self.expression(node.region))
                return tree.Evaluate(span, value)
            case "ApplyRules":
                group, handle = self._name(node.group), self.expression(node.handle)
                return tree.ApplyRules(span, group, handle, self._options(node.options))
            case "ForEach":
                variable, handle = self._name(node.variable), self.expression(
                    node.handle
                )
                return tree.ForEach(span, variable, handle, self._body(node.body))
            case "Try":
                otherwise = (
                    None if node.otherwise is None else self._body(node.otherwise)
                )
                return tree.Try(span, self._body(node.body), otherwise)
        return self._action(node, span, self.expression(node.target))

    def _if(self, node: Parsed) -> tree.If:
        otherwise: tree.Body | tree.If | None = None
        if node.otherwise is not None:
            read = self._if if _rule(node.otherwise) == "If" else self._body
            otherwise = read(node.otherwise)
        condition = self.expression(node.condition)
        return tree.If(self._span(node), condition, self._body(node.then), otherwise)

    def _target(self, node: Parsed) -> tree.Name | tree.Unpack:
        return self._unpack(node) if _rule(node) == "Unpack" else self._name(node)

    def _unpack(self, node: Parsed) -> tree.Unpack:
        return tree.Unpack(self._span(node), tuple(map(self._target, node.parts)))

    def _action(self, node: Parsed, span: Span, target: tree.Expr) -> tree.Statement:
        """A statement that is a keyword, its `target`, and perhaps more."""
        match _rule(node):
            case "Erase":
                return tree.Erase(span, target)
            case "Replace":
                picks = map(self._optional, (node.exceptions, node.condition))
                return tree.Replace(span, target, self.expression(node.value), *picks)
            case "Rewrite":
                return tree.Rewrite(span, target, self._statements(node.body))
            case "Where" if node.pattern is not None:
                return tree.Is(span, target, self.expression(node.pattern))
            case "Where" if node.region is not None:
                return tree.In(span, target, self.expression(node.region))
            case "Where":
                return self._where(span, target)
            case "Set":
                return self._set(span, target, self._attributes(node.attributes))
            case "FoldTo":
                if node.value is None:
                    return _unfinished(span, "fold", target, "'to'")
                value = self.expression(node.value)
                return tree.FoldTo(span, target, value, self._statements(node.body))
            case "Unset":
                if not node.names:
                    return _unfinished(span, "unset", target, "'{attributes}'")
                return tree.Unset(span, target, self._names(node.names))
            case "Move":
                if node.anchor is None:
                    return _unfinished(span, "move", target, "'before' or 'after'")
                return tree.Move(span, target, node.side, self.expression(node.anchor))
            case "Inline":
                anchor, values = map(self._optional, (node.anchor, node.arguments))
                call = _as_call(_prefix(span, "inline"), target)
                if call and anchor is None and values is None:
                    return tree.Evaluate(span, call)
                return tree.Inline(span, target, anchor, values)
        raise AssertionError(_rule(node))

    def _where(self, span: Span, condition: tree.Expr) -> tree.Statement:
        """A `where` guard, or a plain PDLL call of a helper that is named `where`.

        The helper may come from an include, so the arguments count as evidence too:
        `where()`, `where(a, b)` and, with no space, `where(x)` are read as calls.
        """
        keyword = _prefix(span, "where")
        is_call = self._defines_where
        head = condition
        while isinstance(head, tree.Member):
            head = head.base
        if isinstance(head, tree.TupleExpr):
            elements = head.elements
            touches = condition.span.start == keyword.span.end
            is_call |= len(elements) != 1 or (
                touches and isinstance(elements[0], _ENTITIES)
            )
        call = _as_call(keyword, condition) if is_call else None
        return tree.Evaluate(span, call) if call else tree.Where(span, condition)

    def _set(
        self, span: Span, target: tree.Expr, entries: tuple[tree.AttributeEntry, ...]
    ) -> tree.Statement:
        operands = None
        if isinstance(target, tree.Call):
            operands, target = target.arguments, target.callee
        elif not entries:
            return _unfinished(span, "set", target, "'(operands)' or '{attributes}'")
        if not isinstance(target, tree.Name | tree.TupleExpr):
            message = "'set' takes a name, or an expression in parentheses"
            raise RegraftError.at(target.span.place, message)
        return tree.Set(span, target, operands, entries)

    # Expressions

    def expression(self, node: Parsed) -> tree.Expr:
        """An `Expression`, a `Bound` or a `Postfix` of the grammar."""
        match _rule(node):
            case "LoneName" | "LoneVariable":
                return tree.Name(self._span(node), node.text)
            case "Parenthesis":
                return self.expression(node.value)
            case "Postfix":
                return self._postfix(node)
            case "NewRegion":
                items = tuple(map(self._region_item, node.items))
                return tree.NewRegion(self._span(node), items)
        if node.operators or node.operands[0].prefixes:
            return OperatorRun(list(self._run(node))).expression()
        return self._postfix(node.operands[0])

    def _region_item(self, node: Parsed) -> tree.Label | tree.Statement:
        if _rule(node) != "Label":
            return self._statement(node)
        name = self._optional_name(node.name)
        return tree.Label(self._span(node), name, self._parameters(node.parameters))

    def _optional(self, node: Parsed) -> tree.Expr | None:
        return None if node is None else self.expression(node)

    def _expressions(self, nodes: Iterable[Parsed]) -> tuple[tree.Expr, ...]:
        return tuple([self.expression(node) for node in nodes])

    def _arguments(self, node: Parsed) -> tuple[tree.Expr, ...] | None:
        return None if node is None else self._expressions(node.items)

    def _run(self, node: Parsed) -> Iterator[tree.Expr | Operator]:
        for index, operand in enumerate(node.operands):
            infix = [node.operators[index - 1]] if index else []
            for operator in infix + operand.prefixes:
                yield Operator(operator.text, self._span(operator))
            yield self._postfix(operand)

    def _postfix(self, node: Parsed) -> tree.Expr:
        base = self._primary(node.base)
        dialect = self._optional_name(getattr(node.base, "dialect", None))
        for suffix in node.suffixes:
            span = cover(base.span, self._span(suffix))
            match _rule(suffix):
                case "Arguments":
                    arguments = self._expressions(suffix.items)
                    base, dialect = tree.Call(span, base, arguments, dialect), None
                case "Member":
                    base = tree.Member(span, base, self._name(suffix.name))
                case "Subscript" if suffix.colon:
                    start = self._optional(suffix.start)
                    base = tree.Slice(span, base, start, self._optional(suffix.stop))
                case "Subscript":
                    base = tree.Index(span, base, self.expression(suffix.start))
        return base

    def _primary(self, node: Parsed) -> tree.Expr:
        span = self._span(node)
        match _rule(node):
            case "Variable":
                return tree.Name(span, node.text)
            case "Declare":
                constraints = self._constraints(node.constraints)
                return tree.Declare(span, self._name(node.name), constraints)
            case "Find":
                pattern, handle = self._expressions([node.pattern, node.handle])
                return tree.Find(span, pattern, handle, self._optional(node.condition))
            case "InlineValue":
                parts = map(self._optional, (node.inline.anchor, node.inline.arguments))
                return tree.Inline(span, self.expression(node.inline.target), *parts)
            case "OpExpr":
                return tree.OpExpr(
                    span,
                    self._names(node.names),
                    self._arguments(node.operands),
                    self._attributes(node.attributes),
                    self._arguments(node.regions),
                    self._arguments(node.successors),
                    self._arguments(node.results),
                )
            case "Number":
                return tree.Scalar(span, number_value(span))
            case "Text":
                return tree.Scalar(span, string_value(span))
            case "MlirLiteral":
                return tree.MlirLiteral(span, node.kind, self._name(node.text).text)
            case "Tuple":
                elements = self._expressions([each.value for each in node.elements])
                labels = [self._optional_name(each.label) for each in node.elements]
                return tree.TupleExpr(span, elements, tuple(labels))
            case "List":
                return self._list(node, span)
            case "Case":
                return tree.Case(span, tuple(map(self._case_name, node.names)))
            case "DialectConstant":
                return _prefix(span, "constant")
            case "InlineHelper":
                return self._helper(node)
        raise AssertionError(_rule(node))

    def _list(self, node: Parsed, span: Span) -> tree.Expr:
        elements = self._expressions(node.elements)
        if not node.clauses:
            return tree.ListExpr(span, elements)
        if len(elements) > 1:
            message = "a list with 'for' has one expression before it"
            raise RegraftError.at(elements[1].span.place, message)
        return tree.Comprehension(
            span, elements[0], tuple(map(self._for, node.clauses))
        )

    def _for(self, node: Parsed) -> tree.ForClause:
        items, condition = OperatorRun(list(self._run(node.items))).filtered()
        return tree.ForClause(
            self._span(node), self._target(node.target), items, condition
        )

    def _attributes(self, node: Parsed) -> tuple[tree.AttributeEntry, ...]:
        entries = []
        for entry in () if node is None else node.entries:
            mode: Literal["present", "optional", "absent", "spread"] = "present"
            if entry.absent or entry.optional:
                mode = "absent" if entry.absent else "optional"
            if entry.name is None:
                mode, name = "spread", _prefix(self._span(entry), "..")
            else:
                name = self._name(entry.name)
            value = self._optional(entry.value)
            entries.append(tree.AttributeEntry(self._span(entry), name, value, mode))
        return tuple(entries)


def _as_call(callee: tree.Name, rest: tree.Expr) -> tree.Expr | None:
    """Rebuilds the call `callee(a, b).x` after `callee` was misread as a keyword.

    `rest` is the `(a, b).x` that followed. The result is None if that cannot be a call.
    """
    span = cover(callee.span, rest.span)
    if isinstance(rest, tree.TupleExpr) and not any(rest.labels):
        return tree.Call(span, callee, rest.elements)
    if isinstance(rest, tree.Member) and (base := _as_call(callee, rest.base)):
        return replace(rest, span=span, base=base)
    return None


def _unfinished(span: Span, word: str, target: tree.Expr, due: str) -> tree.Evaluate:
    """Reads a statement that stops after its target, like `move(x);`, as a call.

    If it cannot be a call, the error says that `due` was expected next.
    """
    call = _as_call(_prefix(span, word), target)
    if call is None:
        message = f"expected {due} after the target of '{word}'"
        raise RegraftError.at(span.source.place(span.end), message)
    return tree.Evaluate(span, call)
