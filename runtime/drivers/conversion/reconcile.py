"""The end of a conversion: casts cancel, go, or become real ops."""

from __future__ import annotations

from collections.abc import Sequence

from regraft.runtime.ir.core import Block, Operation, Region, Value
from regraft.runtime.ir.dominance import Dominance
from regraft.runtime.rewrite.casting import CastingRewriter
from regraft.runtime.rewrite.casts import after, have_types, latest
from regraft.runtime.rewrite.faults import note_at, report, rule_error
from regraft.runtime.rewrite.retyping import mend_branches
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Materialization, Mismatch


def tidy(rewriter: CastingRewriter) -> list[Operation]:
    """Leave only the casts that are needed, each right after its operands; give those."""
    rewriter.rule = rewriter.root = None
    mend_branches(rewriter)
    casts = _drop_unused([cast for cast in rewriter.casts.kinds if cast], rewriter)
    _cancel(casts, rewriter)
    casts = _drop_unused(casts, rewriter)
    _Placer(rewriter).place(casts)
    return [cast for cast in casts if not cast.erased]


def _drop_unused(casts: list[Operation], rewriter: CastingRewriter) -> list[Operation]:
    pending, ours = casts[:], rewriter.casts.kinds
    while pending:
        cast = pending.pop()
        for result in cast.results:
            if result.uses:
                break
        else:
            if not cast.erased:
                rewriter.discard(cast)
                for value in cast.operands:
                    if value.op is not None and value.op in ours:
                        pending.append(value.op)
    return [cast for cast in casts if not cast.erased]


def _cancel(casts: list[Operation], rewriter: CastingRewriter) -> None:
    """Take out chains that come back to their types, and shorten the others."""
    pending, ours = casts[::-1], rewriter.casts.kinds
    while pending:
        cast = pending.pop()
        if cast.erased:
            continue
        types = [result.type for result in cast.results]
        values, seen = cast.operands, {cast}
        while not have_types(values, types):
            inner = rewriter.casts.feeding(values)
            if inner is None or inner in seen:
                break
            values = inner.operands
            seen.add(inner)
        else:
            if not any(value.op is cast for value in values):
                pending += [u for r in cast.results for u in r.uses if u in ours]
                Rewriter.replace(rewriter, cast, values[:])
            continue
        if len(cast.operands) == 1:
            origin = rewriter.uncast(cast.operands[0])
            if origin is not cast.operands[0] and origin.op is not cast:
                rewriter.assign_operands(cast, [origin])


class _Placer:
    """Rules move definitions and replace them, so casts go astray and come twice."""

    def __init__(self, rewriter: CastingRewriter) -> None:
        self._rewriter = rewriter
        self._dominance: dict[Region, Dominance] = {}

    def place(self, casts: list[Operation]) -> None:
        rewriter, ours = self._rewriter, self._rewriter.casts.kinds
        kept: dict[tuple[object, ...], Operation] = {}
        # The last cast so far at each spot, so that they keep their order.
        tails: dict[Operation | Block, Operation] = {}
        for cast in sorted(casts, key=lambda c: any(v.op in ours for v in c.operands)):
            if not cast.operands:
                continue
            key = (*cast.operands, *(result.type for result in cast.results))
            if kept.setdefault(key, cast) is not cast:
                Rewriter.replace(rewriter, cast, kept[key].results)
                continue
            last = latest(cast.operands) or self._latest_of_blocks(cast.operands)
            block, before = after(last)
            anchor = last.op or block
            if anchor in tails:
                before = tails[anchor].next
            tails[anchor] = cast
            if before is not cast and last.op is not cast:
                rewriter.move(cast, block, before)

    def _latest_of_blocks(self, values: list[Value]) -> Value:
        last = values[0]
        for value in values[1:]:
            if self._follows(value, last):
                last = value
        return last

    def _follows(self, value: Value, other: Value) -> bool:
        """Of two values that both reach some use, whether the first comes later."""
        block, other_block = value.block, other.block
        assert block is not None
        assert other_block is not None
        region = block.parent
        if block is other_block or region is None:
            return latest([other, value]) is value
        if region is not other_block.parent:
            return _depth(block) > _depth(other_block)
        if region not in self._dominance:
            self._dominance[region] = Dominance(region)
        return self._dominance[region].dominates(other_block, block)


def _depth(block: Block) -> int:
    owner = block.parent_op
    return 0 if owner is None else 1 + sum(1 for _ in owner.ancestors())


def user_of(cast: Operation, rewriter: CastingRewriter) -> Operation:
    """An op, other than a cast of ours if there is one, that needs `cast`."""
    reached = [cast]
    for op in reached:
        for user in (user for result in op.results for user in result.uses):
            if user not in rewriter.casts.kinds:
                return user
            if user not in reached:
                reached.append(user)
    return reached[-1]


def check_placeholders(casts: list[Operation], rewriter: CastingRewriter) -> None:
    """Raise the error for an op that a rule erased, and whose user is still there."""
    for cast in casts:
        if cast in rewriter.erasures:
            (rule, op), user = rewriter.erasures[cast], user_of(cast, rewriter)
            raise rule_error(
                rule,
                op,
                f"cannot erase '{op.name}', which '{user.name}' still uses",
                note_at(user, f"'{user.name}' uses it here"),
            )


def materializations(
    cast: Operation, rewriter: CastingRewriter
) -> list[Materialization]:
    """The rules that may replace `cast`."""
    return rewriter.rules.materializations(rewriter.casts.kinds[cast])


def offer(cast: Operation, rule: Materialization, rewriter: Rewriter) -> object:
    """The rule's answer for `cast`."""
    rewriter.rule = rule
    rewriter.root = rewriter.cursor = cast
    types = [result.type for result in cast.results]
    return rule.materialize(cast.operands[:], types, rewriter)


def materialize(cast: Operation, rewriter: CastingRewriter) -> Materialization | None:
    """Replace `cast` with what the first willing rule builds, and give that rule."""
    for rule in materializations(cast, rewriter):
        rewriter.record.changed = False
        try:
            answer = offer(cast, rule, rewriter)
            if answer is None or answer is False or isinstance(answer, Mismatch):
                if rewriter.record.changed:
                    raise rewriter.error("it edited the IR and then declined")
                continue
            Rewriter.replace(rewriter, cast, _checked(answer, cast, rewriter))
        except Exception as error:
            raise report(error, rewriter.rule, cast) from error
        return rule
    return None


def _checked(answer: object, cast: Operation, rewriter: Rewriter) -> Sequence[Value]:
    types = [result.type for result in cast.results]
    if isinstance(answer, list | tuple) and all(type(v) is Value for v in answer):
        if have_types(answer, types):
            return answer
    wanted = ", ".join(map(str, types))
    raise rewriter.error(f"it must give values of the types ({wanted}), not {answer!r}")


def reconcile(rewriter: Rewriter) -> None:
    """Deal with the casts of a run that knows no legality."""
    assert isinstance(rewriter, CastingRewriter)
    rewriter.record.clear()
    for cast in tidy(rewriter):
        materialize(cast, rewriter)
