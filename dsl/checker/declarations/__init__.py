"""Gathering the declarations of a rule file, and checking each kind of them."""
