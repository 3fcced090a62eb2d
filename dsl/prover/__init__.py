"""Proves with z3 that a rule refines what it matches, or finds the input that breaks it.

A rule's steps and actions, from which its code is generated too, are interpreted over
symbolic values. Whatever is discrete, such as a type or an order of operands, is a choice
of a `Path`, and each way to choose is a case with a query of its own.
"""
