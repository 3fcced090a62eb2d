"""The built-in functions of the rule language, as generated code calls them.

Each is defined once, in one of these modules; `registry` reads its signature and its
line of the manual from there. None raises anything but `Undefined`.

They are imported when the first is used, so rules that call none start sooner.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regraft.runtime.functions.everything import *  # noqa: F403
else:

    def __getattr__(name):
        if not name.startswith("__") or name == "__all__":
            found = vars(import_module(f"{__name__}.everything"))
            globals().update({k: v for k, v in found.items() if not k.startswith("_")})
            # CPython looks names up more slowly in a module that has this function.
            globals().pop("__getattr__", None)
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]
