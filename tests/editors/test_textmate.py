"""The TextMate grammar knows the words of the language, and the manifest its files."""

import json
import re

import pytest

from regraft.dsl.model import kinds


@pytest.fixture
def read(checkout):
    return lambda name: json.loads((checkout / "editors/vscode" / name).read_bytes())


def listed(rule):
    """The words in the first group of each of a rule's patterns that lists some."""
    groups = (re.search(r"\(([\w|]+)\)", each["match"]) for each in rule["patterns"])
    return {word for group in groups if group for word in group[1].split("|")}


def test_the_keywords_are_those_of_the_grammar(read, checkout):
    grammar = (checkout / "dsl" / "syntax" / "grammar.tx").read_text(encoding="utf-8")
    grammar = re.sub(r"(?m)^//.*", "", grammar)
    expected = set(re.findall(r"'([A-Za-z]+)'", grammar))
    for regex in re.findall(r"(?m)^\w+: /(.*)/;$", grammar):
        without_classes = re.sub(r"\\.|\[(\\.|[^\]])*\]", " ", regex)
        expected |= set(re.findall(r"[A-Za-z]{2,}", without_classes))
    assert listed(read("pdll.tmLanguage.json")["repository"]["keywords"]) == expected


def test_every_kind_is_highlighted(read):
    rules = read("pdll.tmLanguage.json")["repository"]
    known = listed(rules["keywords"]) | listed(rules["names"])
    assert {*kinds.NAMED, *kinds.HANDLES} <= known


def test_the_manifest_names_the_grammar_and_the_configuration(read):
    contributes = read("package.json")["contributes"]
    [language], [grammar] = contributes["languages"], contributes["grammars"]
    assert grammar["language"] == language["id"]
    assert read(grammar["path"])["scopeName"] == grammar["scopeName"]
    assert read(language["configuration"])["comments"] == {"lineComment": "//"}


def test_common_names_are_keywords_only_in_their_statements(read):
    rules = read("pdll.tmLanguage.json")["repository"]
    patterns = [rules["labels"], *rules["keywords"]["patterns"]]
    marked = re.compile("|".join(each["match"] for each in patterns))
    line = "^next(i: T): at end of b { var n = at(xs, start) + end ^ var; ^(j: T):"
    found = [each[0] for each in marked.finditer(line)]
    assert found == ["^next", "at", "end", "of", "var", "^"]
