"""Cleanup: dead ops, unreachable blocks and repeated constants.

Each step leaves alone what it has cleaned before, or sweeps would never end.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from regraft.runtime.ir import Block, Operation, Region
from regraft.runtime.ir.known_ops import known_op

if TYPE_CHECKING:
    from regraft.runtime.drivers.scope import Scope
    from regraft.runtime.rewrite.rewriter import Rewriter

# These ops give their blocks roles by position, so they need the unreachable ones too.
_FIXED_LAYOUTS = frozenset({"spirv.mlir.loop", "spirv.mlir.selection"})


class Purity:
    """Says which ops may be erased when they are unused."""

    __slots__ = ("_definitions", "_has_trait", "_witnesses")

    def __init__(self, rewriter: Rewriter) -> None:
        self._has_trait = rewriter.has_trait
        self._definitions = rewriter.definitions
        # For an op with regions, an impure op found inside it, to save another search.
        self._witnesses: dict[Operation, Operation] = {}

    def may_be_dead(self, op: Operation) -> bool:
        """Whether the traits of ops with this name allow erasing an unused one."""
        has = self._has_trait
        pure = has(op, "pure") or has(op, "recursively_pure")
        if not pure or has(op, "terminator"):
            return False
        return "sym_name" not in self._definitions[op.name].attributes

    def is_dead(self, op: Operation) -> bool:
        """Whether an op that `may_be_dead` is unused, and has no effects inside."""
        if op.successors or is_symbol(op) or any(r.uses for r in op.results):
            return False
        witness = self._witnesses.get(op)
        if witness is not None and op.contains(witness):
            return False
        pending = [op]
        while pending:
            inner = pending.pop()
            if self._has_trait(inner, "pure"):
                continue
            if not self._has_trait(inner, "recursively_pure"):
                for around in inner.ancestors():
                    self._witnesses[around] = inner
                    if around is op:
                        break
                return False
            for region in inner.regions:
                for block in region.blocks:
                    pending += block.ops
        return True


def is_symbol(op: Operation) -> bool:
    """Other ops refer to a symbol by name, so its results do not show if it is used."""
    return op.get_attr("sym_name") is not None


def is_closed(op: Operation, rewriter: Rewriter) -> bool:
    """Whether the ops in it must not be made to use values from outside.

    That holds for an isolated or unknown op. It also holds for a symbol, such as a
    function, even if its definition forgets to say that it is isolated.
    """
    return (
        op.name not in rewriter.definitions
        or rewriter.has_trait(op, "isolated")
        or known_op(op.name).isolated
        or is_symbol(op)
    )


def erase_unreachable_blocks(
    ops: list[Operation], scope: Scope, rewriter: Rewriter
) -> None:
    """Erase unreachable blocks in the scope's regions and those of `ops` (pre-order)."""
    nested = [region for op in ops for region in op.regions]
    for region in [*scope.regions, *nested]:
        if region.first is region.last or (region.parent and region.parent.erased):
            continue
        if region.parent and region.parent.name in _FIXED_LAYOUTS:
            continue
        blocks = [b for b in region.blocks if not scope.is_reachable(b, region)]
        if not _is_used_elsewhere(blocks):
            for block in blocks:
                rewriter._editor.discard_block(block)


def _is_used_elsewhere(blocks: list[Block]) -> bool:
    """Whether other blocks use their values. Such IR breaks dominance, and is kept."""
    inside = {inner for block in blocks for op in block.ops for inner in op.walk()}
    values = [value for block in blocks for value in block.arguments]
    values += [value for op in inside for value in op.results]
    return any(user not in inside for value in values for user in value.uses)


def hoist_constants(ops: list[Operation], scope: Scope, rewriter: Rewriter) -> None:
    """Merge equal constants among `ops`, and hoist them to their `_home` region's entry."""
    homes: dict[Region, Region] = {region: region for region in scope.regions}
    pools: dict[Block, _Pool] = {}
    block: Block | None = None
    pool: _Pool | None = None
    for op in ops:
        if op.operands or op.regions or len(op.results) != 1:
            continue
        if op.parent is not block:
            block, pool = op.parent, None
            if block is not None and block.parent is not None:
                entry = _home(block.parent, homes, rewriter).first
                assert entry is not None
                pool = pools.get(entry)
                if pool is None:
                    pool = pools[entry] = _Pool(entry)
        if pool is None:
            continue
        first = pool.kept.setdefault(op.get_attr("value"), op)
        if first is not op and not (
            first.name == op.name
            and first.results[0].type is op.results[0].type
            and first.properties == op.properties
            and first.attributes == op.attributes
        ):
            key = _contents(op)
            if key != _contents(first):
                first = pool.kept.setdefault(key, op)
        if first is not op:
            rewriter.replace(op, [first.results[0]])
            continue
        spot = pool.entry.first if pool.last is None else pool.last.next
        if spot is not op:
            rewriter._editor.move(op, pool.entry, spot)
        pool.last = op


class _Pool:
    """The constants at the start of `entry`, up to `last`.

    `kept` has the first with each `value` under that attribute, which is cheap to look up
    and nearly always enough. It has any other under its `_contents`.
    """

    __slots__ = ("entry", "kept", "last")

    def __init__(self, entry: Block) -> None:
        self.entry = entry
        self.kept: dict[object, Operation] = {}
        self.last: Operation | None = None


def _contents(op: Operation) -> object:
    """What equal constants have in common."""
    named = {**op.attributes, **op.properties}
    return op.name, op.results[0].type, frozenset(named.items())


def _home(region: Region, homes: dict[Region, Region], rewriter: Rewriter) -> Region:
    """The nearest region that constants may not leave, or else that of the scope."""
    path = []
    while region not in homes:
        path.append(region)
        owner = region.parent
        assert owner is not None
        around = owner.parent.parent if owner.parent else None
        if around and not is_closed(owner, rewriter):
            region = around
        else:
            homes[region] = region
    homes.update(dict.fromkeys(path, homes[region]))
    return homes[region]
