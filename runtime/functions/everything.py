"""All the built-in functions, in one place."""

# ruff: noqa: F403
from regraft.runtime.functions.affine_expressions import *
from regraft.runtime.functions.affine_maps import *
from regraft.runtime.functions.attributes import *
from regraft.runtime.functions.declared_shapes import *
from regraft.runtime.functions.editing import *
from regraft.runtime.functions.enums import *
from regraft.runtime.functions.layouts import *
from regraft.runtime.functions.lists import *
from regraft.runtime.functions.locations import *
from regraft.runtime.functions.numbers import *
from regraft.runtime.functions.operators import *
from regraft.runtime.functions.ops import *
from regraft.runtime.functions.outlining import *
from regraft.runtime.functions.parameter_values import *
from regraft.runtime.functions.parameters import *
from regraft.runtime.functions.signatures import *
from regraft.runtime.functions.structure import *
from regraft.runtime.functions.symbols import *
from regraft.runtime.functions.texts import *
from regraft.runtime.functions.types import *
