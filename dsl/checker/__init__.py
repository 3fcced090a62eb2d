"""Names, kinds, bindings and effects: from a syntax tree to a `Program`.

`program` runs the rest. Each of these folders imports only those after it:
`declarations`, `bodies`, `values` and `state`.
"""
