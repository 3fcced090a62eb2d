"""The end of a conversion: casts cancel, go, or become real ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from regraft.runtime.drivers.conversion.branches import mend_branches
from regraft.runtime.drivers.conversion.signatures import mend_signatures
from regraft.runtime.ir import Block, Operation, Region, Value
from regraft.runtime.ir.dominance import Dominance
from regraft.runtime.rewrite.casts import after, have_types, latest
from regraft.runtime.rewrite.faults import note_at, report, rule_error
from regraft.runtime.rewrite.replacing import replace_without_casts
from regraft.runtime.rewrite.rewriter import Rewriter
from regraft.runtime.rewrite.rules import Materialization, Mismatch

if TYPE_CHECKING:
    from regraft.runtime.rewrite.casting import Casting


def tidy(casting: Casting) -> list[Operation]:
    """Remove needless casts, put the rest right after their operands, and return them."""
    casting.editor.rule = casting.editor.root = None
    casting.stand_ins.withdraw()
    mend_branches(casting)
    mend_signatures(casting)
    casts = _drop_unused([cast for cast in casting.casts.kinds if cast], casting)
    _cancel(casts, casting)
    casts = _drop_unused(casts, casting)
    _Placer(casting).place(casts)
    return [cast for cast in casts if not cast.erased]


def _replace(cast: Operation, values: Sequence[Value], casting: Casting) -> None:
    replace_without_casts(cast, values, casting.editor, casting.check)


def _drop_unused(casts: list[Operation], casting: Casting) -> list[Operation]:
    pending, ours = casts[:], casting.casts.kinds
    while pending:
        cast = pending.pop()
        for result in cast.results:
            if result.uses:
                break
        else:
            if not cast.erased:
                casting.editor.discard(cast)
                for value in cast.operands:
                    if value.op is not None and value.op in ours:
                        pending.append(value.op)
    return [cast for cast in casts if not cast.erased]


def _cancel(casts: list[Operation], casting: Casting) -> None:
    """Take out chains that come back to their types, and shorten the others."""
    pending, ours = casts[::-1], casting.casts.kinds
    while pending:
        cast = pending.pop()
        if cast.erased:
            continue
        types = [result.type for result in cast.results]
        values, seen = cast.operands, {cast}
        while not have_types(values, types):
            inner = casting.casts.feeding(values)
            if inner is None or inner in seen:
                break
            values = inner.operands
            seen.add(inner)
        else:
            if not any(value.op is cast for value in values):
                pending += [u for r in cast.results for u in r.uses if u in ours]
                _replace(cast, values[:], casting)
            continue
        if len(cast.operands) == 1:
            origin = casting.uncast(cast.operands[0])
            if origin is not cast.operands[0] and origin.op is not cast:
                casting.editor.assign_operands(cast, [origin])


class _Placer:
    """Moves each cast to just after its operands, and merges equal casts.

    Rules move and replace definitions, which leaves casts misplaced or duplicated.
    """

    def __init__(self, casting: Casting) -> None:
        self._casting = casting
        self._dominance: dict[Region, Dominance] = {}

    def place(self, casts: list[Operation]) -> None:
        casting, ours = self._casting, self._casting.casts.kinds
        kept: dict[tuple[object, ...], Operation] = {}
        # The last cast so far at each spot, so that they keep their order.
        tails: dict[Operation | Block, Operation] = {}
        for cast in sorted(casts, key=lambda c: any(v.op in ours for v in c.operands)):
            if not cast.operands:
                continue
            key = (*cast.operands, *(result.type for result in cast.results))
            if kept.setdefault(key, cast) is not cast:
                _replace(cast, kept[key].results, casting)
                continue
            last = latest(cast.operands) or self._latest_of_blocks(cast.operands)
            block, before = after(last)
            anchor = last.op or block
            if anchor in tails:
                before = tails[anchor].next
            tails[anchor] = cast
            if before is not cast and last.op is not cast:
                casting.editor.move(cast, block, before)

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


def user_of(cast: Operation, casting: Casting) -> Operation:
    """An op, other than a cast of ours if there is one, that needs `cast`."""
    reached = [cast]
    for op in reached:
        for user in (user for result in op.results for user in result.uses):
            if user not in casting.casts.kinds:
                return user
            if user not in reached:
                reached.append(user)
    return reached[-1]


def check_placeholders(casts: list[Operation], casting: Casting) -> None:
    """Raise the error for an op that a rule erased, and whose user is still there."""
    for cast in casts:
        if cast in casting.erasures:
            (rule, op), user = casting.erasures[cast], user_of(cast, casting)
            raise rule_error(
                rule,
                op,
                f"cannot erase '{op.name}', which '{user.name}' still uses",
                note_at(user, f"'{user.name}' uses it here"),
            )


def materializations(cast: Operation, casting: Casting) -> list[Materialization]:
    """The rules that may replace `cast`."""
    return casting.rewriter.rules.materializations(casting.casts.kinds[cast])


def offer(cast: Operation, rule: Materialization, rewriter: Rewriter) -> object:
    """The rule's answer for `cast`."""
    editor = rewriter._editor
    editor.rule = rule
    editor.root = editor.cursor = cast
    types = [result.type for result in cast.results]
    return rule.materialize(cast.operands[:], types, rewriter)


def materialize(cast: Operation, casting: Casting) -> Materialization | None:
    """Replace `cast` with what the first willing rule builds, and give that rule."""
    for rule in materializations(cast, casting):
        casting.editor.record.changed = False
        try:
            answer = offer(cast, rule, casting.rewriter)
            if answer is None or answer is False or isinstance(answer, Mismatch):
                if casting.editor.record.changed:
                    raise casting.rewriter.error("it edited the IR and then declined")
                continue
            _replace(cast, _checked(answer, cast, casting.rewriter), casting)
        except Exception as error:
            raise report(error, casting.editor.rule, cast) from error
        return rule
    return None


def _checked(answer: object, cast: Operation, rewriter: Rewriter) -> Sequence[Value]:
    types = [result.type for result in cast.results]
    if isinstance(answer, list | tuple) and all(type(v) is Value for v in answer):
        if have_types(answer, types):
            return answer
    wanted = ", ".join(map(str, types))
    raise rewriter.error(f"it must give values of the types ({wanted}), not {answer!r}")


def reconcile(casting: Casting) -> None:
    """Cancel or materialize the casts after a greedy run or a walk."""
    casting.editor.record.clear()
    for cast in tidy(casting):
        materialize(cast, casting)
