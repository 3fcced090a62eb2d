"""Putting off the casts of a conversion until something can see them.

Say `%s = high.add : index` becomes `low.add : i64`. Its users are usually converted next,
by rules that want only the `i64`, so a cast back to `index` would be built for nobody.
The new op therefore takes over `%s` itself, with the new type, and the users are *owed* a
cast. Before the driver runs anything that could tell, it calls `pay`, which builds the
casts for the users that are still there. `Rule.sees` says which rules cannot tell.
"""

from __future__ import annotations

from collections.abc import Mapping
from operator import setitem
from typing import TYPE_CHECKING, Final

from regraft.runtime.ir import Operation, Uses, Value
from regraft.runtime.rewrite.casts import after
from regraft.runtime.rewrite.rules import Legality, Retype, Rule
from regraft.runtime.rewrite.statuses import (
    DEPENDS,
    Statuses,
    is_dynamic,
    is_plain_retype,
)
from regraft.runtime.rewrite.transform_ops import TransformOp
from regraft.runtime.rewrite.undo import Log, unwind

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.locations import Location
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.casting import Casting

# What the rules for some op name see between them, as in `Rule.sees`.
SEES_ROOT: Final = 0
SEES_TYPES: Final = 1
SEES_ALL: Final = 2
_SIGHTS: Final = {"root": SEES_ROOT, "types": SEES_TYPES, "all": SEES_ALL}

_FEW_DEBTS: Final = 512


class OwedCasts:
    """The values that have their converted type, while users expect the original one."""

    __slots__ = (
        "_cast_limit",
        "_casting",
        "_editor",
        "_limit",
        "_one_to_one",
        "_possible",
        "_retyped",
        "_statuses",
        "_trail",
        "_undo_last",
        "_undo_retyping",
        "allowed",
        "debts",
        "revocable",
        "shown",
    )

    def __init__(self, casting: Casting) -> None:
        self._casting = casting
        self._editor = casting.editor
        self._one_to_one = casting.types.one_to_one
        rules = casting.rewriter.rules
        self._statuses = Statuses(rules)
        # A listener or Python code may keep a value, whose type must then never change.
        self._possible = (
            bool(casting.types.rules)
            and not casting.types.by_value
            and casting.editor.listener is None
            and all(r in casting.check.trusted or _runs_no_code(r) for r in rules)
        )
        self._limit = self._cast_limit = _FEW_DEBTS
        # The log holds these two entries again and again, so that it keeps no debt alive.
        # What they undo is on a stack, and the trail is cut when only a rollback of the
        # whole run could reach it.
        self._retyped: list[Value | Type] = []
        self._undo_retyping = (self._take_back,)
        self._trail: Log = []
        self._undo_last = (self._step_back,)
        self.debts: dict[Value, tuple[Operation, Type, Uses]] = {}
        """For a value, the op that it had, its original type and its users then.

        Only the users count, and not the indices that a dict has for them.
        """
        self.shown: list[tuple[Value, Type]] = []
        """The values that have their original types for a match, and their real ones."""
        self.allowed = False
        """Whether the rule that runs may leave debts."""
        self.revocable = False
        """Whether the driver may yet roll back what it does now, and then go on."""

    def sight(self, rules: list[Rule]) -> int:
        """What must be right before these rules, or their match tree, are run."""
        if not self._possible:
            return SEES_ALL
        sights = [SEES_TYPES if is_plain_retype(r) else _SIGHTS[r.sees] for r in rules]
        return max(sights, default=SEES_ROOT)

    def prepare(self, root: Operation, sight: int) -> None:
        """Make the IR look to rules with that `sight` as if all the casts were there."""
        if self.shown:
            self.hide()
        if self._possible and not self.revocable:
            self._trail.clear()
            if len(self._casting.casts.kinds) > self._cast_limit:
                self._drop_unused_casts()
        if sight == SEES_ALL:
            self.pay()
            return
        self.allowed = True
        if sight == SEES_TYPES:
            for value in root.operands:
                debt = self.debts.get(value)
                if debt is not None and root in debt[2] and value.type is not debt[1]:
                    self.shown.append((value, value.type))
                    value.type = debt[1]

    def is_owed(self, user: Operation) -> bool:
        """Whether some operand of `user` should be a cast."""
        for value in user.operands:
            debt = self.debts.get(value)
            if debt is not None and user in debt[2]:
                return True
        return False

    def release(self, user: Operation) -> bool:
        """Note that `user` is converted in place. Says whether it was owed a cast."""
        found = False
        for value in user.operands:
            debt = self.debts.get(value)
            if debt is not None and user in debt[2]:
                found, users = True, debt[2]
                if not isinstance(users, dict):
                    users = dict.fromkeys(users, 0)
                    self.debts[value] = debt[0], debt[1], users
                self._note((setitem, users, user, users.pop(user)))
        return found

    def _note(self, inverse: tuple[object, ...]) -> None:
        if self._editor.log is not None:
            self._trail.append(inverse)
            self._editor.log.append(self._undo_last)

    def _step_back(self) -> None:
        if self._trail:
            unwind(self._trail, len(self._trail) - 1)

    def hide(self) -> None:
        """Give the values that were shown to a match their converted types again."""
        for value, type in self.shown:
            value.type = type
        self.shown.clear()

    def replace(
        self,
        op: Operation,
        name: str,
        operands: list[Value],
        types: list[Type] | None,
        attributes: Mapping[str, Attribute],
        properties: Mapping[str, Attribute],
        location: Location,
    ) -> Operation | None:
        """`Rewriter.replace_with_new` without casts, or None if that cannot be done.

        Each result must become one value, of a type that is not converted again. The
        declared attributes must be among the `properties` already.
        """
        results, one_to_one = op.results, self._one_to_one
        if self.shown:
            self.hide()
        # A rule that judges the new op would have the casts built at once.
        if self._statuses[name] == DEPENDS and not self._statuses.is_retyped(name):
            return self._decline(op)
        if op.regions or op.successors:
            return self._decline(op)
        if types is not None and len(types) != len(results):
            return self._decline(op)
        for result in results:
            type = one_to_one.get(result.type)
            if type is None or one_to_one.get(type) is not type or result in operands:
                return self._decline(op)
            if types is not None and types[result.index] is not type:
                return self._decline(op)
        if len(self.debts) > self._limit and not self.revocable:
            self._drop_void_debts()
        editor = self._editor
        new = editor.substitute(op, name, operands, attributes, properties, location)
        for result in results:
            original = result.type
            type = one_to_one[original]
            if type is not original:
                result.type = type
                uses = result.uses
                users = uses.copy() if isinstance(uses, dict) else uses
                self.debts[result] = op, original, users
                if editor.log is not None:
                    self._retyped += result, original
                    editor.log.append(self._undo_retyping)
        return new

    def _decline(self, op: Operation) -> Operation | None:
        """Leave `op` to the plain path."""
        for result in op.results:
            # This fills `one_to_one`, so that the next op like this one is not declined.
            for type in self._casting.types.of_value(result):
                self._casting.types.of_type(type)
        self.pay_for(op)
        return None

    def pay_for(self, op: Operation) -> None:
        """Get ready for an edit that gives the uses of the results of `op` to others."""
        for result in op.results:
            if result in self.debts:
                self.pay()

    def _take_back(self) -> None:
        type, value = self._retyped.pop(), self._retyped.pop()
        assert isinstance(value, Value)
        assert not isinstance(type, Value)
        value.type = type
        self.debts.pop(value, None)

    def forget_undoing(self) -> None:
        """Drop what the entries of the log need, since the driver has dropped those."""
        self._retyped.clear()

    def _drop_unused_casts(self) -> None:
        """Erase the casts back to original types that nothing can need again."""
        casting, record = self._casting, self._editor.record
        kinds = casting.casts.kinds
        changed, waiting = record.changed, len(record.touched)
        for cast, kind in [*kinds.items()]:
            if cast is None or cast.erased or kind != "source":
                continue
            value = cast.results[0]
            if not value.uses and not casting.stand_ins.twins(value):
                self._editor.discard(cast)
                del kinds[cast]
        record.changed = changed
        record.untouch(waiting, len(record.blocks))
        self._cast_limit = _FEW_DEBTS + 4 * len(kinds)

    def _drop_void_debts(self) -> None:
        """Forget the values whose original users have all been replaced."""
        debts, self.debts = self.debts, {}
        for value, debt in debts.items():
            for user in debt[2]:
                if not user.erased:
                    self.debts[value] = debt
                    break
        self._limit = _FEW_DEBTS + 4 * len(self.debts)

    def pay(self) -> None:
        """Build the casts that are still owed. That is no edit by a rule."""
        self.allowed = False
        if not self.debts:
            return
        self.hide()
        editor = self._editor
        record = editor.record
        debts, self.debts = self.debts, {}
        self._note((setattr, self, "debts", debts))
        changed, effort, waiting = record.changed, record.effort, len(record.touched)
        for value, debt in debts.items():
            for user in debt[2]:
                if not user.erased:
                    self._cast(value, debt[0], debt[1], debt[2])
                    break
        record.changed, record.effort = changed, effort
        record.untouch(waiting, len(record.blocks))

    def _cast(self, value: Value, former: Operation, type: Type, users: Uses) -> None:
        casting = self._casting
        cast = casting.casts.build(
            "source", [value], [type], after(value), former.location
        )
        original = cast.results[0]
        if casting.stand_ins.is_needed(former):
            original = casting.stand_ins.leave(former, original, after(original))
        self._editor.redirect_some(value, original, users)


def _runs_no_code(rule: Rule) -> bool:
    """Whether a conversion runs nothing but the runtime's own code for `rule`."""
    if isinstance(rule, Retype):
        return is_plain_retype(rule)
    if isinstance(rule, Legality):
        return not is_dynamic(rule) and not hasattr(rule, "match_and_rewrite")
    return isinstance(rule, TransformOp)
