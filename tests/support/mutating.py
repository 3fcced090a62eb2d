"""Texts that are nearly the project's own examples, for fuzzing."""

import re
import tomllib
from pathlib import Path

from hypothesis import strategies as st

ROOT = Path(__file__).parent.parent.parent
_TOKEN = re.compile(r'\s*(?:"(?:[^"\\\n]|\\.){0,12}"|[%^#!@]?\w+|->|=>|\S)')
_ODD = [*'"\\\n\0\r\té<>()[]{}?*-.,:', "0", "-1", "0x", "1e999", "9" * 30, "//", "[{"]


def examples(language):
    """The files of the examples and the cases, and the manual's blocks."""
    texts = [p.read_text() for p in sorted(ROOT.glob(f"examples/*/*.{language}"))]
    for path in sorted(ROOT.glob("tests/cases/*/*.toml")):
        files = tomllib.loads(path.read_text())["files"]
        texts += [text for name, text in files.items() if name.endswith(language)]
    for path in sorted(ROOT.glob("docs/*.md")):
        texts += re.findall(rf"(?ms)^```{language}[^\n]*\n(.*?)^```$", path.read_text())
    return texts


def mutants(texts):
    """One of `texts`, with a few tokens dropped, repeated, or swapped for others."""
    split = [tokens for tokens in map(_TOKEN.findall, texts) if tokens]
    words = sorted({token for tokens in split for token in tokens})

    def mutate(chance):
        tokens = list(chance.choice(split))
        for _ in range(chance.choice([1, 1, 1, 2, 3])):
            at, donor = chance.randrange(len(tokens) + 1), chance.choice(split)
            start, length = chance.randrange(len(donor)), chance.choice([1, 1, 2, 4, 9])
            match chance.randrange(7):
                case 0:
                    del tokens[at : at + length]
                case 1:
                    tokens[at:at] = tokens[at : at + length]
                case 2:
                    tokens[at:at] = donor[start : start + length]
                case 3:
                    tokens[at : at + chance.randrange(2)] = [chance.choice(_ODD)]
                case _:
                    # A token of the same sort gets past the parser, to the checker.
                    old = "".join(tokens[at : at + 1])
                    pool = tokens if tokens and chance.random() < 0.6 else words
                    tries = chance.choices(pool, k=40)
                    like = [new for new in tries if _sort(new) == _sort(old)]
                    tokens[at : at + 1] = like[:1]
        return "".join(tokens)

    return st.randoms(use_true_random=True).map(mutate)


def _sort(token):
    first = token.strip()[:1]
    return (
        first.isupper(),
        first.islower(),
        first.isdigit(),
        first in '"%^#!@' and first,
    )


def assert_located(diagnostics):
    for diagnostic in diagnostics:
        assert diagnostic.place, diagnostic
        assert f":{diagnostic.place.line}:" in str(diagnostic)
