"""Lists and strings."""

from __future__ import annotations

from functools import reduce
from itertools import accumulate, zip_longest
from typing import TypeVar

from regraft.runtime.functions.operators import mul
from regraft.runtime.functions.support import Inapplicable, check_length, partial, total

_T = TypeVar("_T")
_U = TypeVar("_U")
_V = TypeVar("_V")


@total("len")
def length(items: list[_T] | str) -> int:
    """How many elements or characters there are."""
    return len(items)


@partial("range")
def range_to(stop: int) -> list[int]:
    """The integers from 0 up to, but without, `stop`."""
    return range_between(0, stop)


@partial("range")
def range_between(start: int, stop: int) -> list[int]:
    """The integers from `start` up to, but without, `stop`."""
    check_length(stop - start)
    return list(range(start, stop))


@total("all")
def all_of(tests: list[bool]) -> bool:
    """Whether every test is true, which holds for an empty list."""
    return all(tests)


@total("any")
def any_of(tests: list[bool]) -> bool:
    """Whether at least one test is true."""
    return any(tests)


@total("sum")
def sum_of(numbers: list[int]) -> int:
    """The sum, which is 0 for no numbers."""
    return sum(numbers)


@partial()
def product(numbers: list[int]) -> int:
    """The product, which is 1 for no numbers."""
    return reduce(mul, numbers, 1)


@partial("min")
def min_of(numbers: list[int]) -> int:
    """The least of one or more."""
    if not numbers:
        raise Inapplicable("an empty list has no least element")
    return min(numbers)


@partial("max")
def max_of(numbers: list[int]) -> int:
    """The greatest of one or more."""
    if not numbers:
        raise Inapplicable("an empty list has no greatest element")
    return max(numbers)


@total("sorted")
def in_order(numbers: list[int]) -> list[int]:
    """The numbers in rising order."""
    return sorted(numbers)


@total()
def reverse(items: list[_T]) -> list[_T]:
    """The elements, last first."""
    return items[::-1]


@partial("zip")
def zip_two(a: list[_T], b: list[_U]) -> list[tuple[_T, _U]]:
    """The pairs of elements with the same index, if the lists are equally long."""
    _check_same_length(a, b)
    return list(zip(a, b, strict=True))


@partial("zip")
def zip_three(a: list[_T], b: list[_U], c: list[_V]) -> list[tuple[_T, _U, _V]]:
    """The triples of elements with the same index, if the lists are equally long."""
    _check_same_length(a, b)
    _check_same_length(a, c)
    return list(zip(a, b, c, strict=True))


def _check_same_length(a: list[_T], b: list[_U]) -> None:
    if len(a) != len(b):
        raise Inapplicable("one list has {} elements, and another {}", len(a), len(b))


@total("enumerate")
def numbered(items: list[_T]) -> list[tuple[int, _T]]:
    """Each index, from 0, with its element."""
    return list(enumerate(items))


@partial()
def flatten(lists: list[list[_T]]) -> list[_T]:
    """The elements of all the lists, in order."""
    check_length(sum(map(len, lists)))
    return [item for items in lists for item in items]


@total()
def running_sums(numbers: list[int]) -> list[int]:
    """0 and then each partial sum, so `[2, 3]` gives `[0, 2, 5]`."""
    return list(accumulate(numbers, initial=0))


@total()
def contains(items: list[_T], item: _T) -> bool:
    """Whether some element equals `item`."""
    # Python's `in` compares by identity first, so it would find a NaN.
    return item == item and item in items


@partial()
def index_of(items: list[_T], item: _T) -> int:
    """The index of the first element that equals `item`."""
    if not contains(items, item):
        raise Inapplicable("{} is not in {}", item, items)
    return items.index(item)


@total()
def is_permutation(order: list[int]) -> bool:
    """Whether `order` holds each of its own indices once."""
    return sorted(order) == list(range(len(order)))


@partial()
def permute(items: list[_T], order: list[int]) -> list[_T]:
    """`[items[i] for i in order]`, where `order` is a permutation of that length."""
    if len(order) != len(items) or not is_permutation(order):
        raise Inapplicable("{} is not a permutation of {} elements", order, len(items))
    return [items[index] for index in order]


@partial()
def inverse_permutation(order: list[int]) -> list[int]:
    """The permutation that undoes `order`."""
    if not is_permutation(order):
        raise Inapplicable("{} is not a permutation", order)
    return sorted(range(len(order)), key=order.__getitem__)


@partial()
def broadcast_shape(a: list[int], b: list[int]) -> list[int]:
    """The sizes that two shapes broadcast to, aligned at the end, with -1 for `?`."""
    sizes = []
    for pair in zip_longest(reversed(a), reversed(b), fillvalue=1):
        known = set(pair) - {1, -1}
        if len(known) > 1:
            raise Inapplicable("{} and {} do not broadcast", a, b)
        sizes.append(known.pop() if known else min(pair))
    return sizes[::-1]


@total()
def starts_with(text: str, prefix: str) -> bool:
    """Whether `text` begins with `prefix`."""
    return text.startswith(prefix)


@total()
def ends_with(text: str, suffix: str) -> bool:
    """Whether `text` ends with `suffix`."""
    return text.endswith(suffix)
