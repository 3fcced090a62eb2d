"""Editing IR: the rewriter, its undo log and listeners, and what a rule is."""
