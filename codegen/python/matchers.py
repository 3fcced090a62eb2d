"""Match trees as Python functions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from regraft.codegen.python import spelling
from regraft.codegen.python.layout import Line
from regraft.codegen.python.plan import Decision, Planner, Position, Question
from regraft.codegen.python.symbols import Symbols
from regraft.dsl.model.rules import Rule

# With more answers than this, a dict is quicker than comparing with each. A dict that
# holds the rules themselves needs no further call, so it pays with fewer answers.
_MOST_COMPARED = 8
_MOST_LEAVES_COMPARED = 2
_OF_A_PRODUCER = ("name", "among", "present")


@dataclass(frozen=True)
class Definition:
    """A function at the top level."""

    head: str
    lines: list[Line]
    doc: str = ""
    decorator: str = ""


@dataclass(frozen=True)
class Table:
    """A dict from answers to rules, or to the functions that ask further."""

    head: str
    entries: list[str]


class Matchers:
    """Writes the matcher for each set of rules that share a root."""

    def __init__(self, symbols: Symbols) -> None:
        self.functions: list[Definition] = []
        self.tables: list[Table] = []
        self._symbols = symbols
        self._planner = Planner()
        self.written: dict[tuple[Rule, ...], str | None] = {}

    def for_group(self, rules: Iterable[Rule]) -> dict[str, str]:
        """The name of the matcher for each root that has one."""
        by_root: dict[str, list[Rule]] = {}
        for rule in rules:
            for root in rule.roots if rule.role in ("pattern", "fold") else ():
                by_root.setdefault(root, []).append(rule)
        names = {
            root: self._matcher(root, (*by_root[root],)) for root in sorted(by_root)
        }
        return {root: name for root, name in names.items() if name}

    def _matcher(self, root: str, rules: tuple[Rule, ...]) -> str | None:
        if rules not in self.written:
            tree, use = self._planner.tree(rules), self._symbols.use
            parameters = f"root: {use('Operation')}, rewriter: {use('Rewriter')}"
            hint = f"_match_{spelling.snake_case(root)}"
            name = self._function(hint, parameters, tree, [()]) if tree else None
            self.written[rules] = name
        return self.written[rules]

    def _function(
        self, hint: str, parameters: str, node: Decision, given: list[Position]
    ) -> str:
        name = self._symbols.namer.fresh(hint)
        shortlist = self._symbols.use("Shortlist")
        lines = [Line(0, f"return {self._classes(node)}")]
        if node.switches:
            lines = [Line(0, f"found: {shortlist} = {self._classes(node)}")]
            lines += self._switches(node, name, given, set(), 0)
            lines.append(Line(0, "return found"))
        self.functions.append(
            Definition(f"def {name}({parameters}) -> {shortlist}:", lines)
        )
        return name

    def _classes(self, node: Decision) -> str:
        return spelling.tuple_of(self._symbols.classes[rule] for rule in node.rules)

    def _switches(
        self,
        node: Decision,
        owner: str,
        known: list[Position],
        loaded: set[Position],
        depth: int,
    ) -> list[Line]:
        """The code for one node of the tree.

        `known` are the ops that are already in variables, and are known not to be None.
        The `loaded` ops are in variables too, but may be None.
        """
        lines: list[Line] = []
        loaded = {*loaded, *known}
        # Every op is loaded first, so that the branches of earlier questions have it too.
        for asks, position, _ in node.switches:
            if asks in _OF_A_PRODUCER and position not in loaded:
                loaded.add(position)
                value = self._reach(position[:-1])
                lines.append(Line(depth, f"{_variable(position)} = {value}.op"))
        for question, branches in node.switches.items():
            position, present, tests = question.position, known, []
            if question.asks in _OF_A_PRODUCER and position not in known:
                tests = [f"{_variable(position)} is not None"]
                present = [*known, position]
            most = _MOST_LEAVES_COMPARED if _are_leaves(branches) else _MOST_COMPARED
            if len(branches) > most:
                lines += self._lookup(question, branches, tests, owner, present, depth)
                continue
            inner = depth + 1 if tests and len(branches) > 1 else depth
            if inner > depth:
                lines.append(Line(depth, f"if {tests.pop()}:"))
            subject = self._subject(question)
            if len(branches) > 1 and (name := _answer_variable(question)):
                lines.append(Line(inner, f"{name} = {subject}"))
                subject = name
            for number, (answer, branch) in enumerate(branches.items()):
                asked = [*tests, *self._test(question, subject, answer)]
                head, body = self._branch(
                    asked, branch, owner, present, loaded, inner + 1
                )
                lines += [Line(inner, f"{'elif' if number else 'if'} {head}:"), *body]
        return lines

    def _branch(
        self,
        tests: list[str],
        node: Decision,
        owner: str,
        known: list[Position],
        loaded: set[Position],
        depth: int,
    ) -> tuple[str, list[Line]]:
        """A condition and its body. A lone test in the body joins the condition."""
        while not node.rules and len(node.switches) == 1:
            ((question, branches),) = node.switches.items()
            loads = question.asks in _OF_A_PRODUCER
            if len(branches) > 1 or (loads and question.position not in known):
                break
            ((answer, node),) = branches.items()
            tests = [*tests, *self._test(question, self._subject(question), answer)]
        body = [Line(depth, f"found += {self._classes(node)}")] if node.rules else []
        body += self._switches(node, owner, known, loaded, depth)
        return " and ".join(tests) or "True", body

    def _lookup(
        self,
        question: Question,
        branches: dict[object, Decision],
        tests: list[str],
        owner: str,
        known: list[Position],
        depth: int,
    ) -> list[Line]:
        symbols, subject = self._symbols, self._subject(question)
        keys = [self._literal(answer) for answer in branches]
        # Name the table after its content, so that the name stays the same when other
        # tables are added or removed.
        first = symbols.classes[next(iter(branches.values())).first_rule()]
        table = symbols.namer.fresh(f"_{spelling.snake_case(first).upper()}_TABLE")
        more = f"{table}[{subject}]"
        if _are_leaves(branches):
            holds, values = "Shortlist", [*map(self._classes, branches.values())]
        else:
            asked = [q for branch in branches.values() for q in branch.questions()]
            read = {op for q in asked for op in _ops_read(q)}
            given = [position for position in known if position in read]
            arguments = [_variable(position) for position in given]
            parameters = ", ".join(f"{argument}: Operation" for argument in arguments)
            holds = f"{symbols.use('Callable')}[..., Shortlist]"
            values = [
                self._function(
                    f"{owner}_{spelling.snake_case(key)}", parameters, branch, given
                )
                for key, branch in zip(keys, branches.values(), strict=True)
            ]
            more += f"({', '.join(arguments)})"
        entries = [f"{key}: {value}" for key, value in zip(keys, values, strict=True)]
        self.tables.append(Table(f"{table}: dict[object, {holds}]", entries))
        condition = " and ".join([*tests, f"{subject} in {table}"])
        return [Line(depth, f"if {condition}:"), Line(depth + 1, f"found += {more}")]

    def _subject(self, question: Question) -> str:
        """The expression whose value is the answer, or from which the answer follows."""
        reached = self._reach(question.position)
        match question.asks, question.detail:
            case "name" | "among", _:
                return f"{reached}.name"
            case ("count", side) | ("at_least", (side, _)):
                return f"len({reached}.{side})"
            case "integer", how:
                op = _variable(question.position[:-1])
                key = self._literal(question.position[-1].key)
                return f"{self._symbols.use('fn')}.{how}_in({op}, {key})"
        return reached

    def _test(self, question: Question, subject: str, answer: object) -> list[str]:
        """The tests that the answer is `answer`. Empty if the op only has to exist."""
        match question.asks, question.detail:
            case "present", _:
                return []
            case "among", names:
                return [
                    f"{subject} in {self._symbols.op_names(cast('frozenset[str]', names))}"
                ]
            case "at_least", (side, 1):
                return [f"{self._reach(question.position)}.{side}"]
            case "at_least", (_, least):
                return [f"{subject} >= {least}"]
            case "same", other:
                return [f"{subject} is {self._reach(cast('Position', other))}"]
        symbol = "is" if question.asks == "identity" else "=="
        return [f"{subject} {symbol} {self._literal(answer)}"]

    def _literal(self, answer: object) -> str:
        if isinstance(answer, str | int):
            return spelling.scalar(answer)
        return self._symbols.constant(answer)

    def _reach(self, position: Position) -> str:
        if not position or position[-1].to == "producer":
            return _variable(position)
        owner, (to, key, default) = self._reach(position[:-1]), position[-1]
        if to == "attribute":
            given = [key] if default is None else [key, default]
            return f"{owner}.get_attr({', '.join(map(self._literal, given))})"
        return f"{owner}.type" if to == "type" else f"{owner}.{to}[{key}]"


def _are_leaves(branches: dict[object, Decision]) -> bool:
    return not any(branch.switches for branch in branches.values())


def _variable(op: Position) -> str:
    """`op_1_0` is the producer of operand 0 of the producer of the root's operand 1."""
    indices = [str(hop.key).replace("-", "last") for hop in op if hop.to == "operands"]
    return "_".join(["op", *indices]) if indices else "root"


def _answer_variable(question: Question) -> str:
    """The variable for an answer that is compared with several. Empty if none pays."""
    match question.asks:
        case "name":
            return f"name{_variable(question.position).removeprefix('op')}"
        case "integer":
            return "number"
        case "identity":
            return "attribute" if question.position[-1].to == "attribute" else "type"
    return ""


def _ops_read(question: Question) -> list[Position]:
    """The ops on the way to what `question` is about."""
    ways = [question.position]
    if question.asks == "same":
        ways.append(cast("Position", question.detail))
    return [way[:end] for way in ways for end in range(len(way) + 1) if end % 2 == 0]
