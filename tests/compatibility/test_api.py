"""What was released keeps working. api.txt lists it, and a line there never changes.

A line is a Python name, a callable with its parameters (`=` marks a default), or a tool
followed by one of its options. To publish something, add its line; the failing test here
prints the line to add.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from regraft.cli.commands import regraft
from regraft.cli.testing.plugin import pytest_addoption
from regraft.cli.xdsl_opt import RegraftPass
from regraft.codegen import project
from regraft.codegen.hooks import hatch_hook
from regraft.runtime import RegraftError
from regraft.runtime.functions.registry import builtins

ROOT = Path(__file__).parents[2]
TEXT = Path(__file__).with_name("api.txt").read_text()
LINES = [line for line in TEXT.splitlines() if line and not line.startswith("#")]
TOOLS = ("regraft ", "xdsl-opt ", "tool.")
# An instance of each class that has a listed member which `__init__` sets.
INSTANCES = {RegraftError: RegraftError([])}


def resolve(name):
    package, *path = name.split(".")
    if path[0] in ("generated", "functions"):
        package += f".{path.pop(0)}"
    found = import_module(f"regraft.{package}")
    for part in path:
        found = getattr(INSTANCES.get(found, found), part)
    return found


def parameters_of(function):
    kinds = [p.kind for p in inspect.signature(function).parameters.values()]
    if inspect.isclass(function) and inspect.Parameter.VAR_KEYWORD in kinds:
        # Its `__new__` takes any keywords, so `__init__` decides which are accepted.
        function = function.__init__
    spelled = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            spelled.append(f"*{parameter.name}")
        elif parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
            starred = any(word.startswith("*") for word in spelled)
            spelled += ["*"] * (
                parameter.kind is parameter.KEYWORD_ONLY and not starred
            )
            spelled.append(
                parameter.name + "=" * (parameter.default is not parameter.empty)
            )
    return spelled


def line_for(name):
    found = resolve(name)
    is_plain = inspect.isroutine(found)
    return f"{name}({', '.join(parameters_of(found))})" if is_plain else name


def tool_lines():
    context = click.Context(regraft)
    for name in regraft.list_commands(context):
        yield f"regraft {name}"
        for option in regraft.get_command(context, name).params:
            for flag in option.opts if isinstance(option, click.Option) else ():
                choices = getattr(option.type, "choices", None) or [""]
                yield from (f"regraft {name} {flag} {c}".strip() for c in choices)
    for field in dataclasses.fields(RegraftPass):
        yield f"xdsl-opt {field.name.replace('_', '-')}"
    yield from (f"tool.regraft {key}" for key in project._KEYS)
    yield from (f"tool.hatch {key}" for key in hatch_hook._OPTIONS)
    keys = []
    pytest_addoption(SimpleNamespace(addini=lambda key, *_: keys.append(key)))
    yield from (f"tool.pytest {key}" for key in keys)


def exported():
    for package in ("codegen", "runtime", "runtime.generated"):
        yield from (
            f"{package}.{n}" for n in import_module(f"regraft.{package}").__all__
        )
    for overloads in builtins().values():
        yield from (f"runtime.functions.{builtin.python}" for builtin in overloads)


def accepts_all_calls(now, then):
    """Whether parameters `now` take whatever those `then` took."""

    def halves(words):
        star = next((i for i, word in enumerate(words) if word[0] == "*"), len(words))
        return words[:star], set(words[star:]) - {"*"}

    (positional, named), (old_positional, old_named) = halves(now), halves(then)
    kept = positional[: len(old_positional)]
    added = [*positional[len(old_positional) :], *(named - old_named)]
    return (
        len(kept) == len(old_positional)
        and all(
            new in (old, f"{old}=")
            for new, old in zip(kept, old_positional, strict=True)
        )
        and all({old, f"{old}="} & {*named, *positional} for old in old_named)
        and all(word.endswith("=") or word[0] == "*" for word in added)
    )


def test_what_was_released_is_still_there():
    commands = set(tool_lines())
    for line in LINES:
        if line.startswith(TOOLS):
            assert line in commands
            continue
        name, bracket, listed = line.removesuffix(")").partition("(")
        found = resolve(name)
        if bracket:
            then = listed.split(", ") if listed else []
            assert accepts_all_calls(parameters_of(found), then), line


def test_all_that_is_exported_is_listed():
    names = {line.partition("(")[0] for line in LINES}
    missing = [
        line_for(name) for name in dict.fromkeys(exported()) if name not in names
    ]
    missing += [line for line in tool_lines() if line not in names]
    if missing:
        pytest.fail("\n".join(["api.txt lacks these lines:", *missing]))


def test_the_manual_imports_only_what_is_for_programs():
    for_programs = re.findall(r"(?m)^[\w.]+", TEXT[: TEXT.index("# Only for gen")])
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    imported = {
        f"{package}.{name}"
        for package, names in re.findall(
            r"(?m)^from regraft\.([\w.]+) import (\([^)]*|.*)", manual
        )
        for name in re.findall(r"\w+", names)
    }
    assert "runtime.Retype" in imported
    assert imported - set(for_programs) == set()


@pytest.mark.parametrize(
    ("now", "accepted"),
    [
        ("a b= * c=", True),
        ("a= b= d= * c= e=", True),
        ("a b= c=", True),
        ("a b * c=", False),
        ("b= a= * c=", False),
        ("a b= * c= e", False),
        ("a b=", False),
    ],
)
def test_the_comparison_of_parameters(now, accepted):
    assert accepts_all_calls(now.split(), ["a", "b=", "*", "c="]) is accepted
