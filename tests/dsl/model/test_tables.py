"""The tables of primitives and edits agree with the runtime that generated code calls."""

import inspect

import pytest

from regraft.dsl.model.edits import VERBS
from regraft.dsl.model.primitives import PRIMITIVES
from regraft.runtime import Block, Operation, Rewriter, Value, generated


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_lists_the_parameters_of_its_method(verb):
    _, *actual = inspect.signature(getattr(Rewriter, verb)).parameters.values()
    if VERBS[verb].effect == "builds":
        assert actual.pop().name == "location"
    listed = VERBS[verb].parameters
    assert [name.rstrip("=()") for name in listed] == [p.name for p in actual]
    for name, parameter in zip(listed, actual, strict=True):
        assert name.endswith("=") or parameter.kind is not parameter.KEYWORD_ONLY


def test_each_primitive_is_where_the_table_says():
    homes = {
        "field": (Block, Operation, Value),
        "rewriter": (Rewriter,),
        "function": (generated,),
    }
    for name, primitive in PRIMITIVES.items():
        if primitive.python != "syntax":
            assert any(hasattr(home, name) for home in homes[primitive.python]), name
