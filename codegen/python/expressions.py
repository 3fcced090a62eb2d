"""Terms as Python expressions.

A list of the rule language is a Python `list`. Where a term is only read through, as by
`len` or a loop, any sequence will do, and the IR's own is used without a copy.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from regraft.codegen.python import spelling
from regraft.codegen.python.hoisting import hoist
from regraft.codegen.python.symbols import RESERVED, Symbols
from regraft.dsl.model import terms
from regraft.dsl.model.kinds import BOOL, FLOAT, STRING
from regraft.dsl.model.rules import Function, Native
from regraft.dsl.model.terms import Apply, Call, Comprehension, Const, Term, Var
from regraft.dsl.syntax.tree import Span
from regraft.runtime.functions.registry import Builtin

# Python's precedences, from the loosest.
_IF, _OR, _AND, _NOT, _COMPARE, _BIT_OR, _XOR, _BIT_AND, _SUM, _PRODUCT = range(10)
_UNARY, _ATOM = 10, 11
_ARITHMETIC = {
    "|": _BIT_OR,
    "^": _XOR,
    "&": _BIT_AND,
    "+": _SUM,
    "-": _SUM,
    "*": _PRODUCT,
}
_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}

# Equal things of these kinds are the same object, so `is` compares them.
_UNIQUE = frozenset({"AffineExpr", "Attr", "Block", "Op", "Region", "Type", "Value"})
# These give a tuple or an iterator, which is copied where a list is needed.
_NOT_LISTS = frozenset({"results", "regions", "successors", "users", "ops_in"})
# CPython refuses 200 nested brackets, and a term may open several.
_DEEPEST = 16


class Code(NamedTuple):
    text: str
    precedence: int = _ATOM

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


class Expressions:
    """Spells the terms of one function, and names its variables.

    With `copying`, an op's list of operands is copied when it is read, since an edit may
    change the op's own list.
    """

    def __init__(
        self, symbols: Symbols, own: Iterable[Var], span: Span, *, copying: bool
    ) -> None:
        self.namer = spelling.Namer(RESERVED)
        self._symbols = symbols
        self._copying = copying
        self._span = span
        self._depth = 0
        self._names: dict[Var, str] = {}
        self._each_value = ""
        # The author's variables are named first, so that they keep their names.
        for variable in own:
            if variable.named:
                self.name(variable)

    def name(self, variable: Var) -> str:
        if variable not in self._names:
            wanted = spelling.local_name(variable.name)
            if not variable.named:
                wanted = spelling.local_name(spelling.snake_case(wanted))
            self._names[variable] = self.namer.fresh(wanted)
        return self._names[variable]

    def target(self, variable: Var) -> str:
        """What stands before the `=` or the `in` that binds `variable`."""
        parts = (
            f"({self.target(p)})" if p.parts else self.target(p) for p in variable.parts
        )
        return ", ".join(parts) or (
            "_" if variable.name == "_" and variable.named else self.name(variable)
        )

    def once(self, work: Term) -> str:
        """A function that works `work` out when it is first called, and then remembers."""
        if not isinstance(work, Call) or any(map(_is_compound, work.arguments)):
            work = self._outlined(work)
        return f"{self._symbols.use('once')}({', '.join(self._call_parts(work))})"

    def value(self, term: Term) -> str:
        return self._code(term).text

    def view(self, term: Term) -> str:
        """`term`, perhaps as a sequence of another class or as the IR's own."""
        return self._view(term).text

    def negation(self, term: Term) -> str:
        return self._truth(term, False).text

    def _listed(self, items: Iterable[Term]) -> str:
        return ", ".join([self.value(item) for item in items])

    def _code(self, term: Term) -> Code:
        code = self._view(term)
        whole = term
        while isinstance(whole, Apply) and whole.primitive == "slice":
            whole = whole.arguments[0]
        if isinstance(whole, Apply) and (
            whole.primitive in _NOT_LISTS
            or (
                whole.primitive in ("operands", "arguments")
                and self._copying
                and whole is term
            )
        ):
            return Code(f"list({code.text})")
        return code

    def _view(self, term: Term) -> Code:
        if isinstance(term, Var):
            return Code(self.name(term))
        if isinstance(term, Const):
            return self._constant(term.value)
        if self._depth >= _DEEPEST and any(map(_is_compound, term.arguments)):
            term = self._outlined(term)
        self._depth += 1
        code = self._compound(term)
        self._depth -= 1
        return code

    def _outlined(self, term: Term) -> Call:
        """`term` as a call of a function of its own."""
        read = tuple(terms.variables(term))
        part = Function("part", read, (), term, not terms.can_fail(term), self._span)
        self._symbols.add_callees([part])
        return Call(part, read, term.kind)

    def _compound(self, term: Apply | Call | Comprehension) -> Code:
        match term:
            case Call():
                return self._call(term)
            case Comprehension():
                return self._comprehension(term)
        assert isinstance(term, Apply)
        return self._logic(term, True) or self._primitive(term)

    def _comprehension(self, term: Comprehension) -> Code:
        """Work that is the same for each item is done once, when an item first needs it.

        Doing it before the loop would be wrong: it may fail in just the cases where the
        list is empty, or where a condition guards it.
        """
        term, shared = hoist(term, self._symbols.natives_of)
        element, items, condition = term.arguments
        loop = ""
        for holder, work in shared.items():
            loop += f"for {self.name(holder)} in [{self.once(work)}] "
        loop += f"for {self.target(term.variable)} in {self._view(items).within(_OR)}"
        if condition != terms.TRUE:
            loop += f" if {self._code(condition).within(_OR)}"
        return Code(f"[{self.value(element)} {loop}]")

    def _constant(self, value: object) -> Code:
        if value is None or isinstance(value, int | float | str):
            text = spelling.scalar(value)
            return Code(text, _UNARY if text.startswith("-") else _ATOM)
        if isinstance(value, frozenset):
            return Code(self._symbols.op_names(value))
        return Code(self._symbols.constant(value))

    def _call(self, call: Call) -> Code:
        function, *arguments = self._call_parts(call)
        return Code(f"{function}({', '.join(arguments)})")

    def _call_parts(self, call: Call) -> list[str]:
        """The function, and then its arguments."""
        callee, symbols = call.callee, self._symbols
        if isinstance(callee, Builtin):
            function = f"{symbols.use('fn')}.{callee.python}"
            first = [] if callee.rewriter == "nothing" else ["rewriter"]
            return [function, *first, *map(self.value, call.arguments)]
        arguments = ["rewriter"] if symbols.needs_rewriter(callee) else []
        for argument in call.arguments:
            # A native may change a list that it is given, so it gets a copy.
            shared = argument.kind.element and terms.elements(argument) is None
            if shared and isinstance(callee, Native):
                arguments.append(f"list({self.view(argument)})")
            else:
                arguments.append(self.value(argument))
        return [symbols.callees[callee], *arguments]

    def _truth(self, term: Term, holds: bool) -> Code:
        """That `term` is true, or that it is false."""
        if isinstance(term, Apply) and self._depth < _DEEPEST:
            self._depth += 1
            code = self._logic(term, holds)
            self._depth -= 1
            if code:
                return code
        if holds:
            return self._code(term)
        if isinstance(term, Const):
            return Code(str(not term.value))
        return Code(f"not {self._code(term).within(_NOT)}", _NOT)

    def _logic(self, term: Apply, holds: bool) -> Code | None:
        """`term` or its opposite, if it is a test whose opposite needs no `not`."""
        match term.primitive, term.arguments:
            case "not", (inner,):
                return self._truth(inner, not holds)
            case "and" | "or", parts:
                every = (term.primitive == "and") == holds
                word, precedence = (" and ", _AND) if every else (" or ", _OR)
                # Those who read `a or b and c` want parentheses, and so does ruff.
                codes = [self._truth(part, holds) for part in parts]
                texts = [
                    code.text if code.precedence == precedence else code.within(_NOT)
                    for code in codes
                ]
                return Code(word.join(texts), precedence)
            case "is_present", (inner,):
                subject = self._view(inner).within(_BIT_OR)
                return Code(f"{subject} is {'not ' * holds}None", _COMPARE)
            case "among", (item, choices):
                subject = self._code(item).within(_BIT_OR)
                among = self._view(choices).within(_BIT_OR)
                return Code(
                    f"{subject} {'in' if holds else 'not in'} {among}", _COMPARE
                )
            case symbol, (left, right) if symbol in _OPPOSITE:
                return self._comparison(symbol, left, right, holds)
        return None

    def _comparison(self, symbol: str, left: Term, right: Term, holds: bool) -> Code:
        if _is_literal(left) and not _is_literal(right):
            symbol, left, right = _MIRRORED.get(symbol, symbol), right, left
        if isinstance(right, Const) and right.kind == BOOL:
            return self._truth(left, ((symbol == "==") == right.value) == holds)
        first, second = (self._code(side).within(_BIT_OR) for side in (left, right))
        if not holds and symbol in _MIRRORED and FLOAT in (left.kind, right.kind):
            # With a NaN, an order and its opposite are both false.
            return Code(f"not {first} {symbol} {second}", _NOT)
        symbol = symbol if holds else _OPPOSITE[symbol]
        if left.kind.name in _UNIQUE or right.kind.name in _UNIQUE:
            symbol = "is" if symbol == "==" else "is not"
        return Code(f"{first} {symbol} {second}", _COMPARE)

    def _primitive(self, term: Apply) -> Code:
        primitive, use = term.primitive, self._symbols.use
        match primitive, term.arguments:
            case _, (owner,) if term.facts.python == "field":
                return Code(f"{self._base(owner)}.{primitive}")
            case "producer", (value,):
                return Code(f"{self._base(value)}.op")
            case "position", (value,):
                return Code(f"{self._base(value)}.index")
            case "attribute", (op, *rest):
                return Code(f"{self._base(op)}.get_attr({self._listed(rest)})")
            case "item", (items, index):
                return Code(f"{self._base(items)}[{self.value(index)}]")
            case "slice", (items, start, stop):
                return Code(f"{self._base(items)}[{self._bounds(start, stop)}]")
            case "len", (items,):
                return Code(f"len({self.view(items)})")
            case "list", items:
                return Code(f"[{self._listed(items)}]")
            case "concat", lists:
                return Code(f"[{', '.join(filter(None, map(self._spread, lists)))}]")
            case "types", (values,):
                each = self._each_value = self._each_value or self.namer.fresh("v")
                source = self._view(values).within(_OR)
                return Code(f"[{each}.type for {each} in {source}]")
            case "if", (test, then, otherwise):
                yes, asked = (self._code(part).within(_OR) for part in (then, test))
                return Code(f"{yes} if {asked} else {self.value(otherwise)}", _IF)
            case "negate" | "~", (operand,):
                symbol = "~" if primitive == "~" else "-"
                return Code(symbol + self._code(operand).within(_ATOM), _UNARY)
            case _, (left, right) if primitive in _ARITHMETIC:
                level = _ARITHMETIC[primitive]
                first = self._code(left).within(level)
                second = self._code(right).within(level + 1)
                return Code(f"{first} {primitive} {second}", level)
            case "only", (Apply("converted_types", (Apply("list", (thing,)),)),):
                return Code(f"rewriter.converted_type({self.value(thing)})")
            case _, arguments if term.facts.python == "rewriter":
                return Code(f"rewriter.{primitive}({self._listed(arguments)})")
            case "hoisted", (holder,):
                return Code(f"{self.value(holder)}()")
            case "tuple", items:
                return Code(spelling.tuple_of(map(self.value, items)))
            case "invoke", (function, *given):
                return Code(f"{self.value(function)}({self._listed(given)})")
            case "empty_region" | "new_region", _:
                return Code(f"{use('Region')}()")
            case "join", _ if term.kind == STRING:
                primitive = "join_text"
        assert term.facts.python == "function", f"'{term.primitive}' has no spelling"
        return Code(f"{use(primitive)}({', '.join(map(self.view, term.arguments))})")

    def _base(self, term: Term) -> str:
        return self._view(term).within(_ATOM)

    def _bounds(self, start: Term, stop: Term) -> str:
        ends = ["" if end == terms.NONE else self.value(end) for end in (start, stop)]
        simple = all(re.fullmatch(r"[-~]?\w*", end) for end in ends)
        return ":".join(ends) if simple else " : ".join(ends).strip()

    def _spread(self, items: Term) -> str:
        written = terms.elements(items)
        if written is not None:
            return self._listed(written)
        return f"*{self._view(items).within(_BIT_OR)}"


def _is_compound(term: Term) -> bool:
    return not isinstance(term, Var | Const)


def _is_literal(term: Term) -> bool:
    written = terms.elements(term)
    return (
        isinstance(term, Const) if written is None else all(map(_is_literal, written))
    )
