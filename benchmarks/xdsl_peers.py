"""The rules of peepholes.pdll in xDSL: by hand, as PDL, and as regraft's pass."""

import gc
import time
from collections.abc import Callable
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import builtin, func, llvm, pdl
from xdsl.parser import Parser
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)
from xdsl.transforms.apply_pdl import ApplyPDLPass
from xdsl.transforms.dead_code_elimination import dce

from regraft.runtime import RuleSet, module_pass

Transform = Callable[[builtin.ModuleOp], object]

CONTEXT = Context()
for _dialect in (builtin.Builtin, func.Func, llvm.LLVM, pdl.PDL):
    CONTEXT.load_dialect(_dialect)


class AddBack(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: llvm.AddOp, rewriter: PatternRewriter) -> None:
        inner = op.lhs.owner
        if isinstance(inner, llvm.SubOp) and inner.rhs is op.rhs:
            rewriter.replace(op, [], [inner.lhs])


class Absorb(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: llvm.AndOp, rewriter: PatternRewriter) -> None:
        inner = op.rhs.owner
        if isinstance(inner, llvm.OrOp) and inner.lhs is op.lhs:
            rewriter.replace(op, [], [op.lhs])


class Factor(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: llvm.SubOp, rewriter: PatternRewriter) -> None:
        left, right = op.lhs.owner, op.rhs.owner
        if isinstance(left, llvm.MulOp) and isinstance(right, llvm.MulOp):
            if left.lhs is right.lhs:
                rest = llvm.SubOp(left.rhs, right.rhs)
                rewriter.replace(op, [rest, llvm.MulOp(left.lhs, rest.res)])


def by_hand(module: builtin.ModuleOp) -> None:
    patterns = GreedyRewritePatternApplier([AddBack(), Absorb(), Factor()])
    PatternRewriteWalker(patterns).rewrite_module(module)


def by_pdl(patterns: Path) -> Transform:
    def transform(module: builtin.ModuleOp) -> None:
        ApplyPDLPass(pdl_file=str(patterns)).apply(CONTEXT, module)
        dce(module)

    return transform


def by_regraft(rules: RuleSet) -> Transform:
    return lambda module: module_pass(rules)().apply(CONTEXT, module)


def parse(text: str) -> builtin.ModuleOp:
    return Parser(CONTEXT, text).parse_module()


def seconds(transform: Transform, module: builtin.ModuleOp) -> float:
    gc.collect()
    started = time.perf_counter()
    transform(module)
    return time.perf_counter() - started
