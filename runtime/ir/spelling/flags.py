"""The attributes of MLIR's dialects that hold flags, and how MLIR prints each.

A dialect's attribute is compared by its tokens, so flags are first put in this one form.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple


class Flags(NamedTuple):
    """One kind of attribute, whose text starts with `opening`."""

    opening: str
    separator: str
    order: str
    """The flags, in the order in which they are printed."""
    none: str = "none"
    group: tuple[str, str] = ("", "")
    """A word that is printed first, in place of these flags when all of them are set."""

    def spell(self, cases: Iterable[str]) -> str | None:
        """The attribute with `cases`, unless one of them is unknown."""
        names, word, members = self.order.split(), self.group[0], self.group[1].split()
        chosen = set(cases) - {self.none}
        if word and (word in chosen or chosen.issuperset(members)):
            chosen = chosen.difference(members) | {word}
            names.insert(0, word)
        if not chosen.issubset(names):
            return None
        body = self.separator.join([name for name in names if name in chosen])
        return f"{self.opening}{body or self.none}>"


def _fastmath(dialect: str, separator: str, order: str) -> Flags:
    return Flags(f"#{dialect}.fastmath<", separator, order, group=("fast", order))


def _spirv(name: str, order: str) -> Flags:
    return Flags(f"#spirv.{name}<", "|", order, "None")


_ALL = (
    _fastmath("arith", ",", "reassoc nnan ninf nsz arcp contract afn"),
    _fastmath("llvm", ", ", "nnan ninf nsz arcp contract afn reassoc"),
    Flags("#arith.overflow<", ", ", "nsw nuw"),
    Flags("#llvm.overflow<", ", ", "nsw nuw"),
    Flags(
        "#acc<data_clause_modifier ",
        ",",
        "zero readonly alwaysin alwaysout capture",
        group=("always", "alwaysin alwaysout"),
    ),
    Flags(
        "#amdgpu.sched_barrier_opt<",
        "|",
        "non_mem_non_sideffect valu salu mfma_wmma all_vmem vmem_read vmem_write "
        "all_ds ds_read ds_write transcendental",
    ),
    Flags(
        "#omp<clause_map_flags ",
        "|",
        "storage to from always del return_param priv literal implicit close present "
        "ompx_hold attach attach_always attach_none attach_auto ref_ptr ref_ptee "
        "ref_ptr_ptee is_device_ptr",
    ),
    Flags(
        "#omp<clause_requires ",
        "|",
        "reverse_offload unified_address unified_shared_memory dynamic_allocators",
    ),
    _spirv(
        "cooperative_matrix_operands_khr", "ASigned BSigned CSigned ResultSigned AccSat"
    ),
    _spirv(
        "fastmath_mode",
        "NotNaN NotInf NSZ AllowRecip Fast AllowContractFastINTEL AllowReassocINTEL",
    ),
    _spirv("function_control", "Inline DontInline Pure Const OptNoneINTEL"),
    _spirv(
        "image_operands",
        "Bias Lod Grad ConstOffset Offset ConstOffsets Sample MinLod "
        "MakeTexelAvailable MakeTexelVisible NonPrivateTexel VolatileTexel SignExtend "
        "Offsets ZeroExtend Nontemporal",
    ),
    _spirv(
        "loop_control",
        "Unroll DontUnroll DependencyInfinite DependencyLength MinIterations "
        "MaxIterations IterationMultiple PeelCount PartialCount InitiationIntervalINTEL "
        "LoopCoalesceINTEL MaxConcurrencyINTEL MaxInterleavingINTEL DependencyArrayINTEL "
        "SpeculatedIterationsINTEL PipelineEnableINTEL NoFusionINTEL",
    ),
    _spirv(
        "memory_access",
        "Volatile Aligned Nontemporal MakePointerAvailable MakePointerVisible "
        "NonPrivatePointer AliasScopeINTELMask NoAliasINTELMask",
    ),
    _spirv(
        "memory_semantics",
        "Acquire Release AcquireRelease SequentiallyConsistent UniformMemory "
        "SubgroupMemory WorkgroupMemory CrossWorkgroupMemory AtomicCounterMemory "
        "ImageMemory OutputMemory MakeAvailable MakeVisible Volatile",
    ),
    _spirv("selection_control", "Flatten DontFlatten"),
)

KNOWN = {flags.opening: flags for flags in _ALL}

# `#dialect.name<a, b>`, or `#dialect<name a|b>`.
_ATTRIBUTE = r'(#\w++)(?:(\.\w++<)|<\s*+(\w++))([\w\s",|]++)>'


def in_order(text: str) -> str | None:
    """What MLIR prints for the attribute `text`. None unless its flags are known here."""
    found = re.fullmatch(_ATTRIBUTE, text)
    flags = found and KNOWN.get(found[1] + (found[2] or f"<{found[3]} "))
    if not found or not flags:
        return None
    cases = re.split("[,|]", found[4].replace('"', " "))
    return flags.spell(map(str.strip, cases))
