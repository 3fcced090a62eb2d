"""Proves with z3 that a rule refines what it matches, or finds the input that breaks it.

The prover interprets a rule's steps and actions over symbolic values. The rule's Python
is generated from the same steps and actions. Anything discrete, such as a type or an
order of operands, is a choice that a `Path` makes. Each combination of choices is a case,
and gets its own query.
"""
