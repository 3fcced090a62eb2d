"""Checked rules: what the checker gives to the code generators, lints and prover."""
