"""How MLIR spells literals, so that equal attributes are one interned object."""
