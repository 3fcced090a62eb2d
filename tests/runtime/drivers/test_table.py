"""The table of drivers and options says what the drivers' functions really take."""

from inspect import getmodule, signature
from typing import get_args

import pytest

from regraft import runtime
from regraft.runtime.drivers.table import DRIVERS, OPTIONS

# What a program passes, and a user cannot write as an option.
OBJECTS = {"target", "rules", "listener", "progress", "transaction"}


@pytest.mark.parametrize("driver", DRIVERS.values(), ids=DRIVERS)
def test_each_parameter_of_a_driver_has_a_row_that_agrees(driver):
    function = driver.load()
    assert function is getattr(runtime, driver.function)
    parameters = signature(function).parameters
    rows = driver.own(OPTIONS)
    assert rows.keys() == parameters.keys() - OBJECTS
    names = vars(getmodule(function))
    for name, row in rows.items():
        assert parameters[name].default == row.default
        if row.choices:
            assert get_args(eval(parameters[name].annotation, names)) == row.choices


def test_an_analysis_takes_the_options_of_a_conversion():
    taken = signature(runtime.analyze_conversion).parameters.keys()
    assert DRIVERS["conversion"].own(OPTIONS).keys() - taken == {"mode"}


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'ordre'"):
        runtime.module_pass([], ordre="top-down")
    with pytest.raises(TypeError, match="unexpected keyword argument 'fold'"):
        runtime.Steps(None, None).apply(None, None, fold="never")
