"""Which of the two builds is installed."""

from __future__ import annotations

from importlib.util import find_spec


def is_compiled() -> bool:
    """Whether the hot modules are C extensions. setup.py builds all of them or none."""
    return find_spec("regraft.runtime.support._cython") is not None
