"""The settings for an open file: the server's options, and then its project's.

Opening a folder must not run a program that the folder chose. A project can choose one
by `tblgen`, or by an include folder that has `bin/llvm-tblgen` beside it.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from regraft.codegen.compiling import Settings
from regraft.codegen.project import Project
from regraft.dsl.opdefs.ods.tblgen import find_tblgen
from regraft.runtime.support.diagnostics import Place, RegraftError


class ServerOptions(NamedTuple):
    include_dirs: tuple[str, ...]
    tblgen: str | None
    import_dialects: bool
    allow_project_tblgen: bool


def settings_for(
    options: ServerOptions, project: Project
) -> tuple[Settings, str | None]:
    """The settings to use, and the project's tblgen if it was refused as unsafe."""
    given = Settings(options.include_dirs, options.tblgen)
    wanted, own = project.settings(given), Project().settings(given)
    # Such a name is found on the user's own PATH, as the default is.
    usual = re.fullmatch(r"llvm-tblgen(-\d+)?", wanted.tblgen or "")
    if options.allow_project_tblgen or own.tblgen or usual or wanted == own:
        return wanted, None
    theirs, ours = _tblgen(wanted), _tblgen(own)
    same = os.path.realpath(theirs) == os.path.realpath(ours)
    return wanted._replace(tblgen=ours), None if same else theirs


def _tblgen(settings: Settings) -> str:
    """The tblgen that `settings` select. If it is missing, the checker reports that."""
    try:
        return find_tblgen(settings.tblgen, settings.include_dirs, Place(""))
    except RegraftError:
        return settings.tblgen or "llvm-tblgen"
