"""The declarations that go with `Op`: `Enum`, `Predicate`, `Trait` and the like."""

from __future__ import annotations

from typing import Literal

from regraft.dsl.checker.declarations import rules
from regraft.dsl.checker.state.context import Context, already_defined
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.opdefs.definitions import OdsConstraint
from regraft.dsl.opdefs.enums import EnumDef, next_number
from regraft.dsl.syntax import tree
from regraft.runtime.support.diagnostics import RegraftError, note

_EXAMPLES = {
    "Enum": "Enum toy.Mode {fast, exact} with integer(32);",
    "Predicate": "Predicate Wide(self: Type) [{ width(self) > 32 }];",
    "Trait": "Trait Elementwise;",
    "Interface": "Interface LoopLike;",
    "Dialect": "Dialect toy;",
}
_ENUM_OPTIONS = dict.fromkeys(("integer", "spelled", "flags"), True)


def _malformed(node: tree.Definition) -> Exception:
    return refuse(node.name.span, f"expected the form '{_EXAMPLES[node.kind]}'")


def check_form(node: tree.Definition) -> None:
    """Refuse a declaration that has the parts of another kind."""
    is_enum, is_predicate = node.kind == "Enum", node.kind == "Predicate"
    if (
        len(node.parameters) != is_predicate
        or bool(node.cases) != is_enum
        or (node.options and not is_enum)
        or (node.text and not is_predicate)
        or (node.kind != "Dialect" and ("." in node.name.text) != is_enum)
    ):
        raise _malformed(node)


def predicate(node: tree.Definition) -> OdsConstraint:
    """Its condition is read when a rule first uses it. Without one, it is a native."""
    match node.parameters:
        case [
            tree.Field(_, tree.Name(text="self"), False, tree.Name(text=kind), None)
        ] if kind in ("Type", "Attr"):
            subject: Literal["Type", "Attr"] = "Type" if kind == "Type" else "Attr"
            condition = node.text.text.strip() if node.text else None
            place = node.name.span.place
            return OdsConstraint(
                node.name.text, subject, condition, None, node.doc, place
            )
    raise _malformed(node)


def enum(body: Context, node: tree.Definition) -> EnumDef:
    options = rules.options_by_name(body, node.options, _ENUM_OPTIONS)
    width, spelling, separator = 0, "", None
    match options.get("integer"), options.get("spelled"):
        case tree.Option(arguments=(tree.Scalar(value=int(width)),)), None if (
            0 < width <= 64
        ):
            pass
        case None, tree.Option(arguments=(tree.Scalar(value=str(spelling)),)) if (
            spelling.count("{}") == 1
        ):
            pass
        case _:
            raise refuse(
                node.name.span,
                "an enum must say in one way how an attribute holds it",
                note("for a number of up to 64 bits, write 'with integer(32)'"),
                note("for a name, write 'with spelled(\"#toy.mode<{}>\")'"),
            )
    match options.get("flags"):
        case tree.Option(arguments=None):
            separator = ", " if spelling else ""
        case tree.Option(arguments=(tree.Scalar(value=str(between)),)):
            separator = between if spelling else ""
        case tree.Option(span=span):
            raise refuse(span, "expected 'flags', or a separator as in 'flags(\"|\")'")
    cases = _cases(node, flags=separator is not None)
    made = EnumDef(
        node.name.text, cases, width, spelling, separator, node.name.span.place
    )
    for case in node.cases:
        try:
            made.attribute([case.name.text])
        except RegraftError as error:
            reason = error.diagnostics[0].message
            raise refuse(
                case.span, f"this case is no MLIR attribute: {reason}"
            ) from None
    return made


def _cases(node: tree.Definition, *, flags: bool) -> tuple[tuple[str, int], ...]:
    """A case without a number has the next one, or among flags, the next bit."""
    numbers: dict[str, int] = {}
    spans: dict[str, tree.Span] = {}
    following = int(flags)
    for case in node.cases:
        name = case.name.text
        if spans.setdefault(name, case.name.span) != case.name.span:
            raise already_defined(case.name, spans[name])
        match case:
            case tree.Field(optional=False, kind=None, default=None):
                number = following
            case tree.Field(
                optional=False, kind=None, default=tree.Scalar(value=int(number))
            ):
                pass
            case _:
                raise refuse(case.span, "expected a case, such as 'fast' or 'fast = 1'")
        numbers[name] = number
        following = next_number(number, flags)
    return tuple(numbers.items())
