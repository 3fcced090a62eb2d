"""Pieces of the messages that the compiler writes."""

from __future__ import annotations


def excerpt(text: str, limit: int = 72) -> str:
    """Source text on one line, short enough for a message."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
