"""Running `Test` blocks, for `regraft test` and for pytest."""
