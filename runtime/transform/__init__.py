"""The transform interpreter, which runs transform ops and MLIR's transform scripts.

`interpreter` is the entry point, and `run` holds the state of one run. `handles`,
`tracking` and `census` keep handles up to date as the payload is edited.

A transform op of the rules is called through `calls`, and its body uses `steps`.

A script is checked by `checking`, and becomes the plain data that `script` runs. The ops
that a script may hold are defined in `control`, `queries`, `edits` and `output`.
"""
