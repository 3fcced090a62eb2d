"""The limits on helpers that call themselves."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from regraft.runtime.support.stack import more_frames

MAX_DEPTH = 1000
MAX_CALLS = 1_000_000
"""Calls of such helpers that may come of one call from outside them."""

# A level takes two frames, and more for the comprehensions and functions in between.
_FRAMES = 20 * MAX_DEPTH

P = ParamSpec("P")
R = TypeVar("R")


class Runaway(Exception):
    """A helper has passed a limit. That is an error, and not a rule that does not match."""


class _Counts(threading.local):
    depth = 0
    calls = 0


_counts = _Counts()


def recursive(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Hold the function of the helper called `name` to the limits."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        def counted(*arguments: P.args, **keywords: P.kwargs) -> R:
            counts = _counts
            if counts.depth >= MAX_DEPTH:
                raise Runaway(f"'{name}' calls itself more than {MAX_DEPTH:,} deep")
            counts.calls = counts.calls + 1 if counts.depth else 0
            if counts.calls > MAX_CALLS:
                raise Runaway(f"'{name}' calls itself more than {MAX_CALLS:,} times")
            counts.depth += 1
            try:
                if counts.depth > 1:
                    return function(*arguments, **keywords)
                with more_frames(_FRAMES):
                    return function(*arguments, **keywords)
            finally:
                counts.depth -= 1

        return counted

    return decorate
