"""What was released keeps working. api.txt lists it, and a line there never changes.

A line is a name, a callable with its parameters (`=` marks a default), or a command with
an option. To publish something, add its line; the failure here spells it.
"""

import inspect
from importlib import import_module
from pathlib import Path

import click
import pytest

from regraft.cli.commands import regraft
from regraft.runtime.functions.registry import builtins

LINES = [
    line
    for line in Path(__file__).with_name("api.txt").read_text().splitlines()
    if line and not line.startswith("#")
]


def resolve(name):
    package, *path = name.split(".")
    if path[0] in ("generated", "functions"):
        package += f".{path.pop(0)}"
    found = import_module(f"regraft.{package}")
    for part in path:
        found = getattr(found, part)
    return found


def parameters_of(function):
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
    is_plain = inspect.isfunction(found) or inspect.ismethod(found)
    return f"{name}({', '.join(parameters_of(found))})" if is_plain else name


def command_lines():
    context = click.Context(regraft)
    for name in regraft.list_commands(context):
        yield f"regraft {name}"
        for option in regraft.get_command(context, name).params:
            for flag in option.opts if isinstance(option, click.Option) else ():
                choices = getattr(option.type, "choices", None) or [""]
                yield from (f"regraft {name} {flag} {c}".strip() for c in choices)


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
    commands = set(command_lines())
    for line in LINES:
        if line.startswith("regraft "):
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
    assert [*missing, *(line for line in command_lines() if line not in names)] == []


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
