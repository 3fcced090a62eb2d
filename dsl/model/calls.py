"""How a step remembers the calls of helpers through which it came into a rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from regraft.dsl.syntax.tree import Span


class HelperCall(NamedTuple):
    name: str
    span: Span


class _Called(Span):
    """A span in an expanded helper. It equals the plain span, so only messages see more."""

    calls: tuple[HelperCall, ...] = ()


def reached_by(span: Span, calls: Sequence[HelperCall]) -> Span:
    """`span`, with the `calls` that lead to it, of which the rule's own is the first."""
    if not calls or isinstance(span, _Called):
        return span
    called = _Called(*span)
    # A test of an argument is written in the caller, though the helper causes it.
    called.calls = tuple(call for call in calls if not _holds(call.span, span))
    return called


def calls_to(span: Span) -> tuple[HelperCall, ...]:
    return span.calls if isinstance(span, _Called) else ()


def _holds(outer: Span, inner: Span) -> bool:
    within = outer.start <= inner.start and inner.end <= outer.end
    return within and outer.source is inner.source
