"""`regraft verify`."""

from __future__ import annotations

import math

import click

from regraft.cli.common.options import RuleOptions, rule_options
from regraft.runtime.support.diagnostics import RegraftError, note


def _check_timeout(_: click.Context, __: click.Parameter, seconds: float) -> float:
    if not 0 < seconds < math.inf:
        raise click.BadParameter("it must be a number of seconds above 0")
    return seconds


@click.command()
@click.argument("paths", metavar="RULES.pdll...", nargs=-1, required=True)
@click.option(
    "--strict",
    is_flag=True,
    help="Also fail if a rule's verdict is unknown, or the solver times out.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    default=5.0,
    show_default=True,
    callback=_check_timeout,
    help="How long the solver may take over one query.",
)
@click.option("--rules", "group", metavar="GROUP", help="Verify only this group.")
@click.option(
    "--only",
    metavar="RULE",
    multiple=True,
    help="Verify only this rule. May be repeated.",
)
@click.option(
    "--disable",
    metavar="RULE",
    multiple=True,
    help="Leave out a rule. May be repeated.",
)
@click.option(
    "--std",
    is_flag=True,
    help="Verify the rules included from std/ too, beside your own.",
)
@click.option(
    "--types", metavar="LIST", help="Try these element types, as in i8,i128,bf16."
)
@click.option(
    "--counterexamples",
    metavar="DIR|-",
    help="Write each counterexample to DIR/RULE.mlir. "
    "With -, print it after its verdict.",
)
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    help="Use N processes, not one for each core.",
)
@rule_options
def verify(paths: tuple[str, ...], reading: RuleOptions, **options: object) -> int:
    """Prove that each pattern and fold refines what it matches, or refute it."""
    try:
        import z3  # noqa: F401
    except ImportError:
        hint = note("install it with: pip install 'regraft[verify]'")
        raise RegraftError.at(None, "'regraft verify' needs z3", hint) from None
    from regraft.cli.review.proofs import ProofRun

    return ProofRun(reading, **options).run(paths)  # type: ignore[arg-type]
