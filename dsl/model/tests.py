"""Checked `Test` blocks, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from regraft.dsl.syntax import tree


@dataclass(frozen=True)
class Mention:
    """A name in `fires` or `never`, and the `rules` that it stands for."""

    name: str
    rules: frozenset[str]
    span: tree.Span


@dataclass(frozen=True)
class RuleTest:
    """`driver` runs `group` with `keywords`. The driver `transform` runs a transform.

    `name` is `Group.Name` for a test that stands in a group.
    """

    name: str
    node: tree.Test
    group: str
    driver: str
    keywords: Mapping[str, str | int]
    fires: tuple[Mention, ...]
    never: tuple[Mention, ...]
