"""The build hook `regraft` for hatchling, which puts generated modules in a wheel.

Modules are written into the source tree, where an editable install finds them too.
"""

from __future__ import annotations

import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from regraft.codegen.compiling import Settings, compile_source
from regraft.codegen.hooks.outputs import is_generated, present_text
from regraft.codegen.project import project_of
from regraft.runtime.support.diagnostics import (
    Diagnostic,
    Place,
    RegraftError,
    Source,
    did_you_mean,
    note,
)
from regraft.runtime.support.files import write_file

_OPTIONS = ("rules", "include-dirs", "tblgen")
# The keys that hatchling itself reads in any hook's table.
_GENERAL = (
    "dependencies",
    "enable-by-default",
    "require-runtime-dependencies",
    "require-runtime-features",
)


class RegraftHook(BuildHookInterface):  # type: ignore[type-arg]
    PLUGIN_NAME = "regraft"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """An sdist holds the rule files, and the wheel made from it compiles them."""
        modules = self._modules()
        if self.target_name == "sdist":
            return
        errors: list[Diagnostic] = []
        search_path = list(sys.path)
        # `import dialect` may name a module of the package that is being built.
        sys.path[:0] = [
            self._path(folder) for folder in ("", *self.build_config.sources)
        ]
        try:
            for module, rules in modules.items():
                try:
                    self._compile(self._path(rules), self._path(module))
                except RegraftError as error:
                    errors += error.diagnostics
        finally:
            sys.path[:] = search_path
        if errors:
            self.app.abort(str(RegraftError(errors)))
        # As artifacts, they are included even if version control ignores them.
        escaped = (re.sub(r"[][*?\\]", r"\\\g<0>", module) for module in modules)
        build_data["artifacts"] += [f"/{pattern}" for pattern in escaped]

    def finalize(
        self, version: str, build_data: dict[str, Any], artifact_path: str
    ) -> None:
        if (self.target_name, version) != ("wheel", "standard"):
            return
        with zipfile.ZipFile(artifact_path) as wheel:
            names = wheel.namelist()
        for module in self._modules():
            inside = self.build_config.get_distribution_path(os.path.normpath(module))
            if Path(inside).as_posix() not in names:
                os.unlink(artifact_path)
                self._refuse(f"'{module}' is outside the packages of the wheel")

    def clean(self, versions: list[str]) -> None:
        for path in map(self._path, self._modules()):
            if is_generated(present_text(path) or ""):
                os.unlink(path)

    def _compile(self, rules: str, module: str) -> None:
        folders = map(self._path, self.config.get("include-dirs", ()))
        given = Settings.of(folders, self.config.get("tblgen"))
        settings = project_of(rules).settings(given)
        present = present_text(module)
        if present and not is_generated(present):
            hint = note(
                "rename one of the two, or name the module in a table of 'rules'"
            )
            message = f"regraft did not write this file, and '{rules}' would replace it"
            raise RegraftError.at(Place(module), message, hint)
        text, _ = compile_source(Source.read(rules), settings, self._warn)
        if text != present:
            os.makedirs(os.path.dirname(module) or os.curdir, exist_ok=True)
            write_file(module, text)

    def _modules(self) -> dict[str, str]:
        """From each module to its rule file, both relative to the project."""
        self._check_options()
        rules = self.config["rules"]
        pairs = (
            list(rules.items())
            if isinstance(rules, dict)
            else [
                (path, path.removesuffix(".pdll") + ".py")
                for pattern in rules
                for path in self._matches(pattern)
            ]
        )
        modules: dict[str, str] = {}
        for path, written in pairs:
            module = Path(os.path.normpath(written))
            if module.suffix != ".py" or not module.stem.isidentifier():
                self._refuse(
                    f"Python cannot import '{written}', the module of '{path}'"
                )
            if modules.setdefault(module.as_posix(), path) != path:
                self._refuse(f"two rule files have the module '{written}'")
        return modules

    def _matches(self, pattern: str) -> list[str]:
        from glob import glob

        found = glob(pattern, root_dir=self.root, recursive=True)
        paths = sorted(path for path in found if path.endswith(".pdll"))
        if not paths:
            self._refuse(f"no .pdll file matches '{pattern}'")
        return paths

    def _check_options(self) -> None:
        for name in self.config:
            if name not in (*_OPTIONS, *_GENERAL):
                self._refuse(f"unknown option '{name}'{did_you_mean(name, _OPTIONS)}")
        rules = self.config.get("rules")
        if not _is_texts(list(rules.values()) if isinstance(rules, dict) else rules):
            self._refuse(
                "'rules' must be a list of rule files, or a table of their modules"
            )
        if not _is_texts(self.config.get("include-dirs", [])):
            self._refuse("'include-dirs' must be a list of folders")
        if not isinstance(self.config.get("tblgen", ""), str):
            self._refuse("'tblgen' must be the name of a program")

    def _path(self, name: str) -> str:
        """A short path, since a wheel is often built in a temporary copy of the project."""
        return name if os.path.isabs(name) else os.path.relpath(Path(self.root, name))

    def _warn(self, diagnostic: Diagnostic) -> None:
        self.app.display_warning(str(diagnostic))

    def _refuse(self, message: str) -> None:
        self.app.abort(f"pyproject.toml: error: in the build hook 'regraft', {message}")


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


@hookimpl
def hatch_register_build_hook() -> type[RegraftHook]:
    return RegraftHook
