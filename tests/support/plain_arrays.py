"""A few of NumPy's functions in plain Python, for tests that must run without it."""

import builtins
import itertools
import math
import operator
from functools import partial
from typing import NamedTuple


class Array(NamedTuple):
    shape: tuple
    flat: list

    def at(self, *index):
        """The element at `index`, which may be one of a shape that this broadcasts to."""
        position = 0
        for size, i in zip(
            self.shape, index[len(index) - len(self.shape) :], strict=True
        ):
            position = position * size + (i if size > 1 else 0)
        return self.flat[position]


def _tabulate(shape, element):
    return Array(
        tuple(shape), [element(*i) for i in itertools.product(*map(range, shape))]
    )


def _broadcast(a, b):
    pairs = itertools.zip_longest(a[::-1], b[::-1], fillvalue=1)
    return [max(pair) for pair in pairs][::-1]


def _elementwise(function, a, b):
    return _tabulate(
        _broadcast(a.shape, b.shape), lambda *i: function(a.at(*i), b.at(*i))
    )


add = partial(_elementwise, operator.add)
subtract = partial(_elementwise, operator.sub)
multiply = partial(_elementwise, operator.mul)
divide = partial(_elementwise, operator.truediv)


def array(flat):
    return Array((len(flat),), flat)


def reshape(a, sizes):
    rest = len(a.flat) // abs(math.prod(sizes))
    return Array(tuple(rest if n == -1 else n for n in sizes), a.flat)


def transpose(a, order):
    places = [order.index(axis) for axis in range(len(order))]
    return _tabulate(
        [a.shape[axis] for axis in order], lambda *i: a.at(*(i[p] for p in places))
    )


def matmul(a, b):
    def element(*index):
        *batch, i, j = index
        return builtins.sum(
            a.at(*batch, i, k) * b.at(*batch, k, j) for k in range(a.shape[-1])
        )

    batch = _broadcast(a.shape[:-2], b.shape[:-2])
    return _tabulate([*batch, a.shape[-2], b.shape[-1]], element)


def sum(a, axis):
    def element(*i):
        return builtins.sum(a.at(*i[:axis], k, *i[axis:]) for k in range(a.shape[axis]))

    return _tabulate(a.shape[:axis] + a.shape[axis + 1 :], element)
