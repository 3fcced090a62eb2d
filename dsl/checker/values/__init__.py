"""Working with checked terms: their kinds, types and order. Nothing here reads syntax."""
