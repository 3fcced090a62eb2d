"""The statements and expressions of a body.

These modules import each other because the language is recursive: an expression may call
a helper, whose statements hold expressions.
"""
