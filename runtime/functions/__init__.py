"""The built-in functions of the rule language, as generated code calls them.

Each is defined once, in one of these modules; `registry` reads its signature and its
line of the manual from there. None raises anything but `Undefined`.
"""

# ruff: noqa: F403
from regraft.runtime.functions.attributes import *
from regraft.runtime.functions.enums import *
from regraft.runtime.functions.lists import *
from regraft.runtime.functions.numbers import *
from regraft.runtime.functions.operators import *
from regraft.runtime.functions.ops import *
from regraft.runtime.functions.texts import *
from regraft.runtime.functions.types import *
