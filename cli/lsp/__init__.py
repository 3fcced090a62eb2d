"""The language server.

`server` speaks the protocol. `analysis` checks one open file. `symbols` says what a name
in that file means, and `completion` says what may be typed next. `settings` decides which
of a project's settings are safe to use.
"""
