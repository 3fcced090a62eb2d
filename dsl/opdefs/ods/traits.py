"""The names by which a rule can ask for the traits and interfaces of ODS."""

from __future__ import annotations

from collections.abc import Iterable

from regraft.dsl.opdefs.ods.records import Record, Records


def expanded(traits: Iterable[Record]) -> list[Record]:
    """`traits`, with those in their lists and those that their interfaces extend."""
    found: dict[Record, None] = {}
    pending = list(traits)[::-1]
    while pending:
        trait = pending.pop()
        if trait not in found:
            found[trait] = None
            pending += [*trait.children("traits"), *trait.children("baseInterfaces")]
    return list(found)


def cpp_name(trait: Record) -> str:
    return trait.text("cppInterfaceName") or trait.text("trait").removesuffix("::Trait")


def _full_name(trait: Record) -> str:
    """The C++ name that an interface shares with every trait that declares it."""
    return f"{trait.text('cppNamespace')}::{cpp_name(trait)}".removeprefix("::")


def _own_names(trait: Record) -> set[str]:
    """Its name in ODS and its name in C++, which for `HasParent<A>` is `HasParent`.

    A name that ends in `ImplTrait` is a detail of how the C++ of another trait is written.
    """
    names = {cpp_name(trait).partition("<")[0].rpartition("::")[2]}
    if not trait.anonymous:
        names.add(trait.name)
    return {
        name for name in names if name.isidentifier() and not name.endswith("ImplTrait")
    }


class TraitNames:
    """The traits of one file. `known` has the names of them all."""

    def __init__(self, records: Records) -> None:
        named = [trait for trait in records.of_class("Trait") if not trait.anonymous]
        self.interfaces = [
            interface
            for interface in records.of_class("OpInterface")
            if not (interface.anonymous or interface.is_a("DeclareInterfaceMethods"))
        ]
        of_ops = [
            trait
            for trait in named
            if not (trait.is_a("AttrInterface") or trait.is_a("TypeInterface"))
        ]
        self.known = {name for t in of_ops + self.interfaces for name in _own_names(t)}
        self._declared: dict[str, set[str]] = {}
        for interface in self.interfaces:
            self._declared.setdefault(_full_name(interface), set()).add(interface.name)
        # A list such as `Pure` also holds for an op that has its members one by one.
        self._lists = {
            trait.name: members
            for trait in named
            if trait.is_a("TraitList") and (members := set(trait.children("traits")))
        }

    def of(self, traits: list[Record]) -> frozenset[str]:
        """The names for the expanded `traits` of an op."""
        present = set(traits)
        names = {name for name, members in self._lists.items() if members <= present}
        for trait in traits:
            names.update(_own_names(trait), self._declared.get(_full_name(trait), ()))
        return frozenset(names)
