"""The names at the top level of a generated module: what it imports and defines."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable
from zlib import crc32

from regraft import runtime
from regraft.codegen.python import spelling
from regraft.dsl.model.kinds import HANDLES, Kind
from regraft.dsl.model.rules import Function, Native, Rule
from regraft.dsl.model.terms import Apply, Call, Term
from regraft.dsl.model.transforms import Transform
from regraft.dsl.model.walking import own_parts
from regraft.runtime import generated
from regraft.runtime.ir.types import Type

Callee = Function | Native

# For each name that a module may import: its section, its home, and how it is listed.
_IMPORTS = {
    "Any": (0, "typing", "Any"),
    "Callable": (0, "collections.abc", "Callable"),
    "fn": (1, "regraft.runtime", "functions as fn"),
    **{name: (1, "regraft.runtime", name) for name in dir(runtime)},
    **dict.fromkeys(generated.__all__, (1, "regraft.runtime.generated", "*")),
}
# Every module imports these, so that editing a rule never changes the imports.
_ALWAYS = (
    "Any Attribute Block Callable Fold Mismatch Operation Pattern Region Rewriter RuleSet "
    "Type Value fn locate parse_attribute parse_type"
)
PUBLIC = frozenset({"fn", *dir(runtime)})
"""What a `python` block may mention without importing it."""

RESERVED = frozenset({*_IMPORTS, "float", "len", "list", "self", "rewriter", "tuple"})
"""The names that no variable may have. Other top-level names start with an underscore."""


# A type or an attribute that the words of a name tell from every other.
_PLAIN = re.compile(r"(-?\d{1,20} : )?[a-z][a-z0-9]{0,8}")
_MOST_NAMES_INLINE = 4
_ANNOTATIONS = {
    "Attr": "Attribute",
    "Op": "Operation",
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "String": "str",
    "?": "Any",
    **dict.fromkeys(HANDLES, "Handle"),
}


class Symbols:
    """Names things as they are first needed, and remembers to define them."""

    def __init__(self, rules: Iterable[Rule], transforms: Iterable[Transform]) -> None:
        self.namer = spelling.Namer(
            [*RESERVED, *dir(builtins), "DEFINITIONS", "FORMAT", "GROUPS", "RULES"]
        )
        self.classes: dict[Rule, str] = {}
        self.callees: dict[Callee, str] = {}
        self.in_order: list[Callee] = []
        # The class that is being written. What only it uses is called after it.
        self.owner = ""
        self._imported = set(_ALWAYS.split())
        self._constants: dict[object, str] = {}
        self._definitions: dict[str, str] = {}
        self._just_used: set[str] = set()
        self._natives: dict[Callee, tuple[Native, ...]] = {}
        self._needs_rewriter: set[Callee] = set()
        for rule in rules:
            self.classes[rule] = self.namer.fresh(spelling.class_name(rule.name), "")
        self.transforms: dict[Transform, str] = {}
        for op in transforms:
            self.transforms[op] = self.namer.fresh(spelling.class_name(op.name), "")

    def begin(self, owner: Rule | Transform) -> str:
        """Name all that a rule or a transform op calls. Gives the name of its class."""
        if isinstance(owner, Rule):
            self.owner, callees = self.classes[owner], _callees(owner)
        else:
            self.owner, callees = self.transforms[owner], owner.callees
        self.add_callees(callees)
        return self.owner

    def use(self, name: str) -> str:
        """`name`, which the module is to import."""
        self._imported.add(name)
        return name

    def imports(self) -> list[list[str]]:
        """The import statements, in sections, sorted as ruff sorts them."""
        sections: dict[int, dict[str, list[str]]] = {}
        for section, home, listed in sorted(
            {_IMPORTS[name] for name in self._imported}
        ):
            sections.setdefault(section, {}).setdefault(home, []).append(listed)
        return [
            [
                f"from {home} import "
                + ", ".join(sorted(names, key=lambda n: (n[0].islower(), n.lower())))
                for home, names in homes.items()
            ]
            for homes in sections.values()
        ]

    def annotation(self, kind: Kind) -> str:
        if kind.parts:
            name = f"tuple[{', '.join(map(self.annotation, kind.parts))}]"
        elif kind.element:
            name = f"list[{self.annotation(kind.element)}]"
        elif kind.name in ("AffineExpr", "Parameter"):
            name = f"{self.use('fn')}.{kind.name}"
        elif (name := _ANNOTATIONS.get(kind.name, kind.name)) in _IMPORTS:
            self.use(name)
        return f"{name} | None" if kind.optional and name != "Any" else name

    def constant(self, value: object) -> str:
        """The name of a type or an attribute, which the module parses once."""
        if value not in self._constants:
            noun, text = "type" if isinstance(value, Type) else "attribute", str(value)
            code = f"{self.use(f'parse_{noun}')}({spelling.string(text)})"
            self._define(
                value,
                f"{noun[:4]} {text.replace('-', 'minus ')}",
                code,
                bool(_PLAIN.fullmatch(text)),
            )
        self._just_used.add(self._constants[value])
        return self._constants[value]

    def op_names(self, names: frozenset[str]) -> str:
        """What to test a name against with `in`. A long set is written only once."""
        if names not in self._constants:
            code = f"{{{', '.join(map(spelling.string, sorted(names)))}}}"
            if len(names) <= _MOST_NAMES_INLINE:
                return code if names else "()"
            self._define(names, f"ops like {min(names)}", code, False)
        self._just_used.add(self._constants[names])
        return self._constants[names]

    def _define(self, value: object, hint: str, code: str, is_plain: bool) -> None:
        """Two values never get one name, even in two versions that git then merges."""
        mark = "" if is_plain else f"_{crc32(code.encode()):08X}"
        name = self.namer.fresh(f"_{spelling.snake_case(hint).upper()}{mark}")
        self._constants[value] = name
        self._definitions[name] = f"{name} = {code}"

    def used_constants(self) -> list[str]:
        """The definitions of those that were used since this was last called.

        Each rule defines its own again, so that no edit of another can take one away.
        """
        used, self._just_used = self._just_used, set()
        return [self._definitions[name] for name in sorted(used)]

    def needs_rewriter(self, callee: Callee) -> bool:
        return callee in self._needs_rewriter

    def natives(self, caller: Rule | Function | Transform) -> tuple[Native, ...]:
        """The natives that `caller` may call, through any functions."""
        callees = caller.callees if isinstance(caller, Transform) else _callees(caller)
        reached = (n for callee in callees for n in self._natives[callee])
        return tuple(dict.fromkeys(reached))

    def natives_of(self, callee: Callee) -> tuple[Native, ...]:
        """The natives that a call of `callee` may reach."""
        return self._natives[callee]

    def add_callees(self, callees: list[Callee]) -> None:
        """Name functions and natives, each after all that it calls."""
        # A chain of functions may be longer than Python's stack.
        pending = [(callee, False) for callee in reversed(callees)]
        first = len(self.in_order)
        while pending:
            callee, is_ready = pending.pop()
            if is_ready:
                shared = (
                    callee.name if isinstance(callee, Native) else callee.shared_name
                )
                words = [shared] if shared else [self.owner, callee.name]
                name = "".join(f"_{spelling.snake_case(word)}" for word in words)
                self.callees[callee] = self.namer.fresh(
                    name.upper() if isinstance(callee, Native) else name
                )
                self.in_order.append(callee)
            elif callee not in self._natives:
                self._natives[callee] = (callee,) if isinstance(callee, Native) else ()
                pending.append((callee, True))
                if isinstance(callee, Native):
                    self._needs_rewriter.add(callee)
                else:
                    pending += [(inner, False) for inner in reversed(_callees(callee))]
        added = [each for each in self.in_order[first:] if isinstance(each, Function)]
        # One round is enough, unless functions call each other in a circle.
        while sum(map(self._learn_of, added)) and any(f.recursive for f in added):
            pass

    def _learn_of(self, function: Function) -> bool:
        """Note what `function` needs because of its callees. Gives whether that is new."""
        before = len(self._natives[function]), function in self._needs_rewriter
        self._natives[function] = self.natives(function)
        if any(map(self.asks_rewriter, own_parts(function))):
            self._needs_rewriter.add(function)
        return before != (
            len(self._natives[function]),
            function in self._needs_rewriter,
        )

    def asks_rewriter(self, term: Term) -> bool:
        if isinstance(term, Call):
            return (
                term.callee.rewriter != "nothing" or term.callee in self._needs_rewriter
            )
        return isinstance(term, Apply) and term.facts.python == "rewriter"


def _callees(caller: Rule | Function) -> list[Callee]:
    calls = (term.callee for term in own_parts(caller) if isinstance(term, Call))
    return [callee for callee in calls if isinstance(callee, Callee)]
