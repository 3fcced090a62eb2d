"""The names at the top level of a generated module: what it imports and defines."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Iterator

from regraft import runtime
from regraft.codegen.python import spelling
from regraft.dsl.model.kinds import HANDLES, Kind
from regraft.dsl.model.rules import Function, Native, Rule, terms_of
from regraft.dsl.model.terms import Apply, Call, Term, subterms
from regraft.dsl.model.transforms import Transform
from regraft.runtime import generated
from regraft.runtime.ir.types import Type

Callee = Function | Native

# For each name that a module may import: its section, its home, and how it is listed.
_IMPORTS = {
    "Any": (0, "typing", "Any"),
    "Callable": (0, "collections.abc", "Callable"),
    "fn": (1, "regraft.runtime", "functions as fn"),
    **{name: (1, "regraft.runtime", name) for name in dir(runtime)},
    **{name: (1, "regraft.runtime.generated", name) for name in generated.__all__},
}
PUBLIC = frozenset({"fn", *dir(runtime)})
"""What a `python` block may mention without importing it."""

RESERVED = frozenset({*_IMPORTS, "float", "len", "list", "self", "rewriter", "tuple"})
"""What no variable may be called. All else that code refers to has an underscore."""

ASKED_OF_REWRITER = frozenset(
    {"converted_types", "find_materializer", "types_legal", "uncast"}
)
"""The primitives that are methods of the rewriter."""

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
        # The variables that authors named, for the lints that their names may break.
        self.variables: set[str] = set()
        self._imported: set[str] = set()
        self._constants: dict[object, tuple[str, str]] = {}
        self._natives: dict[Callee, tuple[Native, ...]] = {}
        self._needs_rewriter: set[Callee] = set()
        for rule in rules:
            self.classes[rule] = self.namer.fresh(spelling.class_name(rule.name), "")
            self.add_callees(_callees(rule))
        self.transforms: dict[Transform, str] = {}
        for op in transforms:
            self.transforms[op] = self.namer.fresh(spelling.class_name(op.name), "")
            self.add_callees(op.callees)

    def use(self, name: str) -> str:
        """`name`, which the module is to import."""
        self._imported.add(name)
        return name

    def imports(self) -> list[list[str]]:
        """The import statements, in sections, sorted as ruff sorts them."""
        sections: dict[int, dict[str, list[str]]] = {}
        for section, home, listed in sorted(_IMPORTS[name] for name in self._imported):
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
        if kind.element:
            name = f"list[{self.annotation(kind.element)}]"
        elif (name := _ANNOTATIONS.get(kind.name, kind.name)) in _IMPORTS:
            self.use(name)
        return f"{name} | None" if kind.optional and name != "Any" else name

    def constant(self, value: object) -> str:
        """The name of a type or an attribute, which the module parses once."""
        if value not in self._constants:
            noun, text = "type" if isinstance(value, Type) else "attribute", str(value)
            code = f"{self.use(f'parse_{noun}')}({spelling.string(text)})"
            self._define(value, f"{noun[:4]} {text.replace('-', 'minus ')}", code)
        return self._constants[value][0]

    def op_names(self, names: frozenset[str]) -> str:
        """What to test a name against with `in`. A long set is written only once."""
        if names not in self._constants:
            code = f"{{{', '.join(map(spelling.string, sorted(names)))}}}"
            if len(names) <= _MOST_NAMES_INLINE:
                return code if names else "()"
            self._define(names, f"ops like {min(names)}", code)
        return self._constants[names][0]

    def _define(self, value: object, hint: str, code: str) -> None:
        name = self.namer.fresh(f"_{spelling.snake_case(hint).upper()}")
        self._constants[value] = name, code

    def constants(self) -> list[str]:
        return [f"{name} = {code}" for name, code in sorted(self._constants.values())]

    def needs_rewriter(self, callee: Callee) -> bool:
        return callee in self._needs_rewriter

    def natives(self, caller: Rule | Function | Transform) -> tuple[Native, ...]:
        """Those that `caller` may call, through any functions."""
        callees = caller.callees if isinstance(caller, Transform) else _callees(caller)
        reached = (n for callee in callees for n in self._natives[callee])
        return tuple(dict.fromkeys(reached))

    def add_callees(self, callees: list[Callee]) -> None:
        """Name functions and natives, each after all that it calls."""
        # A chain of functions may be longer than Python's stack.
        pending = [(callee, False) for callee in reversed(callees)]
        while pending:
            callee, is_ready = pending.pop()
            if callee in self.callees:
                continue
            name = f"_{spelling.snake_case(callee.name)}"
            if isinstance(callee, Native):
                name = name.upper()
                self._natives[callee] = (callee,)
                self._needs_rewriter.add(callee)
            elif is_ready:
                self._natives[callee] = self.natives(callee)
                if any(map(self.asks_rewriter, _parts(callee))):
                    self._needs_rewriter.add(callee)
            else:
                pending.append((callee, True))
                pending += [(inner, False) for inner in reversed(_callees(callee))]
                continue
            self.callees[callee] = self.namer.fresh(name)
            self.in_order.append(callee)

    def asks_rewriter(self, term: Term) -> bool:
        if isinstance(term, Call):
            return term.callee in self._needs_rewriter
        return isinstance(term, Apply) and term.primitive in ASKED_OF_REWRITER


def _parts(caller: Rule | Function) -> Iterator[Term]:
    actions = caller.actions if isinstance(caller, Rule) else ()
    for part in (*caller.steps, *actions):
        for term in terms_of(part):
            yield from subterms(term)
    if caller.result is not None:
        yield from subterms(caller.result)


def _callees(caller: Rule | Function) -> list[Callee]:
    calls = (term.callee for term in _parts(caller) if isinstance(term, Call))
    return [callee for callee in calls if isinstance(callee, Callee)]
