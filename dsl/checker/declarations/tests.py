"""`Test` blocks: their options, and the rules that they name. Their IR is not read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from regraft.dsl.checker.declarations.loading import Loader, Placed
from regraft.dsl.checker.declarations.rules import options_by_name
from regraft.dsl.checker.state.context import Context, already_defined
from regraft.dsl.checker.state.report import refuse
from regraft.dsl.model.rules import RuleGroup
from regraft.dsl.model.tests import Mention, RuleTest
from regraft.dsl.syntax import tree
from regraft.runtime.drivers.table import DRIVER, OPTIONS, Option
from regraft.runtime.support.diagnostics import Source, did_you_mean, note

_DRIVER_OPTIONS = {option.word: option for option in (DRIVER, *OPTIONS.values())}
_TAKES_ARGUMENTS = {
    **dict.fromkeys(["fires", "never", "rules"], True),
    **{word: not option.is_switch for word, option in _DRIVER_OPTIONS.items()},
    "transform": True,
}


def check_tests(
    loader: Loader, source: Source, groups: Sequence[RuleGroup]
) -> tuple[RuleTest, ...]:
    """The sound tests that stand in `source` itself."""
    homes = {
        placed: name
        for name, draft in loader.groups.items()
        for placed in draft.members
        if isinstance(placed.node, tree.Test) and placed.node.span.source is source
    }
    if not homes:
        return ()
    checker = _Checker(loader, groups)
    for placed in sorted(homes, key=lambda placed: placed.order):
        with loader.unit.report.recovering():
            checker.check(placed, homes[placed])
    return tuple(checker.tests.values())


class _Checker:
    def __init__(self, loader: Loader, groups: Sequence[RuleGroup]) -> None:
        self.tests: dict[str, RuleTest] = {}
        self._loader = loader
        self._names = {group.name: _rule_names([group]) for group in groups}
        self._all_names = _rule_names(groups)
        # Rules with faults of their own, which are in no group.
        self._faulty = {
            name
            for placed in loader.placed
            if isinstance(placed.node, tree.Rule) and placed.node.name
            for name in (placed.node.name.text, placed.node.name.text + placed.row)
        } - self._all_names.keys()

    def check(self, placed: Placed, home: str) -> None:
        node = placed.node
        assert isinstance(node, tree.Test)
        name = f"{home}.{node.name.text}" if home else node.name.text
        if placed.row:
            raise refuse(node.name.span, "a test cannot stand in a table")
        if name in self.tests:
            raise already_defined(node.name, self.tests[name].node.name.span)
        body = Context(self._loader.unit, placed.scope, "function", placed.order)
        options = options_by_name(body, node.options, _TAKES_ARGUMENTS)
        mentions = [options.pop(word, None) for word in ("fires", "never")]
        driver, keywords = _run_of(options)
        group = self._group(options["rules"]) if "rules" in options else home
        scope = None if driver == "transform" else group
        fires, never = (self._mentions(option, scope) for option in mentions)
        for mention in never:
            if any(wanted.rules <= mention.rules for wanted in fires):
                raise refuse(mention.span, f"'{mention.name}' is in 'fires' as well")
        if "entry_point" in keywords:
            self._check_entry(options["transform"])
        if node.outcome == "error" and node.expected and not node.expected.text.strip():
            raise refuse(node.expected.span, "'error' needs some text of the message")
        self.tests[name] = RuleTest(name, node, group, driver, keywords, fires, never)

    def _group(self, option: tree.Option) -> str:
        argument = _only(option, "the name of a group")
        name = _spelled(argument)
        if name in self._names:
            return name
        if name == "default":
            return ""
        hint = did_you_mean(name, [*self._names, "default"])
        raise refuse(argument.span, f"there is no group '{name}'{hint}")

    def _check_entry(self, option: tree.Option) -> None:
        """A string names a sequence of the input, which only a run can find."""
        argument, known = _only(option, "a name"), self._loader.transforms.declared
        name = _spelled(argument)
        if not isinstance(argument, tree.Scalar) and name not in known:
            message = f"there is no transform op '{name}'{did_you_mean(name, known)}"
            hint = note("the name of a sequence in the input goes in quotes")
            raise refuse(argument.span, message, hint)

    def _mentions(
        self, option: tree.Option | None, group: str | None
    ) -> tuple[Mention, ...]:
        if option is None:
            return ()
        if not option.arguments:
            raise refuse(option.span, f"'{option.name.text}' takes the names of rules")
        found = []
        for argument in option.arguments:
            with self._loader.unit.report.recovering():
                if _spelled(argument) not in self._faulty:
                    found.append(self._mention(argument, group))
        return tuple(found)

    def _mention(self, argument: tree.Expr, group: str | None) -> Mention:
        name = _spelled(argument)
        known = self._all_names if group is None else self._names[group]
        if name in known:
            return Mention(name, frozenset(known[name]), argument.span)
        if name not in self._all_names:
            hint = did_you_mean(name, known) or did_you_mean(name, self._all_names)
            raise refuse(argument.span, f"no pattern or fold is called '{name}'{hint}")
        other = next(g for g, names in self._names.items() if name in names)
        raise refuse(
            argument.span,
            f"'{name}' is not among the rules that this test runs",
            note(f"'rules({other or 'default'})' would run it"),
        )


def _rule_names(groups: Sequence[RuleGroup]) -> dict[str, set[str]]:
    """The rules that can fire, by name. The bare name of a table's rule is every row."""
    names: dict[str, set[str]] = {}
    for group in groups:
        for rule in group.rules:
            if rule.role in ("pattern", "fold", "retype"):
                for name in (rule.name, rule.name.partition("[")[0]):
                    names.setdefault(name, set()).add(rule.name)
    return names


def _run_of(options: Mapping[str, tree.Option]) -> tuple[str, dict[str, str | int]]:
    """The driver, and the keyword arguments of its function."""
    keywords: dict[str, str | int] = {}
    for word, option in options.items():
        if row := _DRIVER_OPTIONS.get(word):
            keywords[row.name] = _value(option, row)
        elif word == "transform" and option.arguments is not None:
            keywords["entry_point"] = _spelled(_only(option, "one name, or none"))
    driver = str(keywords.pop("driver", DRIVER.default))
    if "transform" in options:
        driver = "transform"
    for word, option in options.items():
        if not _goes_with(driver, word):
            what = "'transform'" if driver == "transform" else f"the {driver} driver"
            raise refuse(option.span, f"'{word}' does not go with {what}")
    return driver, keywords


def _goes_with(driver: str, word: str) -> bool:
    if driver == "transform":
        return word == "transform"
    return word == "rules" or driver in _DRIVER_OPTIONS[word].drivers


def _value(option: tree.Option, row: Option) -> str | int:
    if row.choices:
        return _choice(option, row)
    return not row.default if row.least is None else _number(option, row.least)


def _choice(option: tree.Option, row: Option) -> str:
    choices = row.choices_by_word
    wanted = " or ".join(choices)
    choice = _spelled(_only(option, wanted))
    if choice not in choices:
        raise refuse(option.span, f"'{option.name.text}' takes {wanted}")
    return choices[choice]


def _number(option: tree.Option, least: int) -> int:
    match option.arguments:
        case (tree.Scalar(value=int(number)),) if number >= least:
            return number
    raise refuse(option.span, f"'{option.name.text}' takes a number from {least} up")


def _only(option: tree.Option, wanted: str) -> tree.Expr:
    if not option.arguments or len(option.arguments) > 1:
        raise refuse(option.span, f"'{option.name.text}' takes {wanted}")
    return option.arguments[0]


def _spelled(argument: tree.Expr) -> str:
    """A name such as `Lower[a.x]`, which parses as an expression, or a string's text."""
    if isinstance(argument, tree.Scalar):
        return str(argument.value)
    return "".join(argument.span.text.split())
