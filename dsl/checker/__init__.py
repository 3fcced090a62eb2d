"""Names, kinds, bindings and effects: from a syntax tree to a `Program`.

`program` runs the rest. `loading` gathers the declarations, `rules` and `helpers` check
one each, `statements` and `edits` their bodies, and `expressions` what is in those.
`finishing` then puts a rule's tests in order, ahead of its edits.
"""
