"""Reading, building and combining affine maps and integer sets."""

from __future__ import annotations

from regraft.runtime.functions.support import (
    Inapplicable,
    check_length,
    construct,
    partial,
    total,
)
from regraft.runtime.ir.affine import (
    AffineMapAttr,
    Constant,
    Constraint,
    Dim,
    Expression as AffineExpr,
    IntegerSetAttr,
    Symbol,
)
from regraft.runtime.ir.attributes import Attribute


def _map(attr: Attribute) -> AffineMapAttr:
    if not isinstance(attr, AffineMapAttr):
        raise Inapplicable("{} is not an affine map", attr)
    return attr


def _set(attr: Attribute) -> IntegerSetAttr:
    if not isinstance(attr, IntegerSetAttr):
        raise Inapplicable("{} is not an affine set", attr)
    return attr


def _map_or_set(attr: Attribute) -> AffineMapAttr | IntegerSetAttr:
    if not isinstance(attr, AffineMapAttr | IntegerSetAttr):
        raise Inapplicable("{} is neither an affine map nor an affine set", attr)
    return attr


def _check_counts(*counts: int) -> None:
    for count in counts:
        check_length(count)
        if count < 0:
            raise Inapplicable("the count {} is negative", count)


@partial()
def dim_count(attr: Attribute) -> int:
    """How many dimensions a map or a set takes."""
    return _map_or_set(attr).rank


@partial()
def symbol_count(attr: Attribute) -> int:
    """How many symbols a map or a set takes."""
    return _map_or_set(attr).symbols


@partial()
def map_results(map: Attribute) -> list[AffineExpr]:
    """The expressions after the `->`."""
    return list(_map(map).results)


@partial()
def set_constraints(set: Attribute) -> list[tuple[AffineExpr, bool]]:
    """Each constraint's expression, with true if it is `== 0` and false if `>= 0`."""
    return list(_set(set).constraints)


@partial("map_attr")
def map_attr_of(dims: int, symbols: int, results: list[AffineExpr]) -> Attribute:
    """The map from that many dimensions and symbols to `results`."""
    _check_counts(dims, symbols)
    return construct(AffineMapAttr, dims, symbols, results)


@partial()
def set_attr(
    dims: int, symbols: int, constraints: list[tuple[AffineExpr, bool]]
) -> Attribute:
    """The set with `constraints`, which are as `set_constraints` gives them."""
    _check_counts(dims, symbols)
    held = [Constraint(*constraint) for constraint in constraints]
    return construct(IntegerSetAttr, dims, symbols, held)


@partial()
def identity_map(dims: int) -> Attribute:
    """`(d0, d1) -> (d0, d1)`, for 2."""
    return minor_identity_map(dims, dims)


@partial()
def minor_identity_map(dims: int, results: int) -> Attribute:
    """The map that picks the last dimensions: `(d0, d1, d2) -> (d1, d2)`, for 3 and 2."""
    _check_counts(dims, results)
    if results > dims:
        raise Inapplicable("{} dimensions cannot be picked from {}", results, dims)
    return AffineMapAttr(dims, 0, map(Dim, range(dims - results, dims)))


@total()
def is_identity_map(attr: Attribute) -> bool:
    """Whether it is a map whose results are its dimensions, in order."""
    return isinstance(attr, AffineMapAttr) and attr.is_identity()


@total()
def is_minor_identity_map(attr: Attribute) -> bool:
    """Whether it is a map that `minor_identity_map` builds."""
    if not isinstance(attr, AffineMapAttr) or not is_projected_permutation(attr):
        return False
    return attr.results == (*map(Dim, range(attr.rank - len(attr.results), attr.rank)),)


@total()
def is_permutation_map(attr: Attribute) -> bool:
    """Whether it is a map without symbols that picks each dimension once."""
    return is_projected_permutation(attr) and dim_count(attr) == len(map_results(attr))


@total()
def is_projected_permutation(attr: Attribute) -> bool:
    """Whether it is a map without symbols that only picks dimensions, none twice."""
    return (
        isinstance(attr, AffineMapAttr)
        and not attr.symbols
        and all(isinstance(result, Dim) for result in attr.results)
        and len(set(attr.results)) == len(attr.results)
    )


@partial()
def compose(outer: Attribute, inner: Attribute) -> Attribute:
    """The map `outer` applied to the results of `inner`. Its own symbols come first."""
    _check_counts(_map(outer).symbols + _map(inner).symbols)
    return construct(_map(outer).compose, _map(inner))


@partial()
def inverse_map(map: Attribute) -> Attribute:
    """The map that takes each dimension back from the first result that is just that
    dimension, as MLIR's `inversePermutation`. Each needs one, and there is no symbol.
    """
    found = _map(map)
    places = _places(found)
    if found.symbols or len(places) != found.rank:
        raise Inapplicable("{} has no inverse", map)
    results = [places[dim] for dim in range(found.rank)]
    return AffineMapAttr(len(found.results), 0, results)


@partial()
def inverse_projection(map: Attribute) -> Attribute:
    """The inverse of a projected permutation, with 0 for each dimension that it drops.
    A result of `map` may be 0 too."""
    found = _map(map)
    places = _places(found)
    if found.symbols or len(places) + found.results.count(Constant(0)) != len(
        found.results
    ):
        raise Inapplicable("{} is not a projected permutation", map)
    results = [places.get(dim, Constant(0)) for dim in range(found.rank)]
    return AffineMapAttr(len(found.results), 0, results)


def _places(found: AffineMapAttr) -> dict[int, AffineExpr]:
    """For each dimension that is a result, the dimension of the inverse that holds it."""
    places: dict[int, AffineExpr] = {}
    for index, result in enumerate(found.results):
        if isinstance(result, Dim):
            places.setdefault(result.position, Dim(index))
    return places


@partial()
def concat_maps(maps: list[Attribute]) -> Attribute:
    """One map with the results of all. They share dimensions, but not symbols."""
    dims = symbols = 0
    results: list[AffineExpr] = []
    for each in map(_map, maps):
        _check_counts(symbols + each.symbols, len(results) + len(each.results))
        shifted = [Symbol(symbols + index) for index in range(each.symbols)]
        results += [construct(e.substitute, (), shifted) for e in each.results]
        dims, symbols = max(dims, each.rank), symbols + each.symbols
    return construct(AffineMapAttr, dims, symbols, results)


@partial()
def drop_results(map: Attribute, positions: list[int]) -> Attribute:
    """The map without the results at `positions`."""
    found, dropped = _map(map), set(positions)
    if not all(0 <= position < len(found.results) for position in dropped):
        raise Inapplicable("{} are not all results of {}", positions, map)
    kept = [e for index, e in enumerate(found.results) if index not in dropped]
    return AffineMapAttr(found.rank, found.symbols, kept)


@partial("evaluate")
def evaluate_map(map: Attribute, dims: list[int], symbols: list[int]) -> list[int]:
    """The results of a map at a point."""
    return construct(_map(map).evaluate, dims, symbols)


@partial()
def set_contains(set: Attribute, dims: list[int], symbols: list[int]) -> bool:
    """Whether a point meets every constraint."""
    return construct(_set(set).contains, dims, symbols)
