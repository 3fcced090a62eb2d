"""What a rewriter remembers of materializers, so that it asks about each constant once.

The compiler marks a materializer `local` if it reads only the attribute and the type, and
builds one op with no operands. Such a rule always gives the same answer, and always builds
the same op.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final

from regraft.runtime.ir import NO_ATTRIBUTES

if TYPE_CHECKING:
    from regraft.runtime.ir.attributes import Attribute
    from regraft.runtime.ir.types import Type
    from regraft.runtime.rewrite.rules import Materializer

MOST_RECIPES: Final = 8192
"""A rewriter forgets its recipes at this many, since each keeps an attribute alive."""


class Recipe:
    """The materializer that accepts an attribute as `type`, and the op that it builds.

    `name` is empty until the materializer has built that op once.
    """

    __slots__ = ("attributes", "dialect", "materializer", "name", "properties", "type")

    def __init__(self, dialect: str, type: Type, materializer: Materializer) -> None:
        self.dialect = dialect
        self.type = type
        self.materializer = materializer
        self.name = ""
        self.attributes: Mapping[str, Attribute] = NO_ATTRIBUTES
        self.properties: Mapping[str, Attribute] = NO_ATTRIBUTES
