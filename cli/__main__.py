"""`python -m regraft.cli`."""

from regraft.cli import main

main()
