"""Builds the compiled core. All other settings are in pyproject.toml.

Cython turns the runtime's hot modules into C, from the same source that plain Python runs.
Each extension is installed beside its `.py` file, and Python imports it in preference.
"""

import os
import re
import subprocess
import sys
import sysconfig
from itertools import count
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A module that recurses as deep as its input nests must not be here, since compiled calls
# use the C stack. Nor may one whose frames or code objects are inspected.
COMPILED = [
    "ir.core",
    "text.printer",
    "text.reader",
    "rewrite.builder",
    "rewrite.casting",
    "rewrite.editor",
    "rewrite.owed_casts",
    "rewrite.record",
    "rewrite.rewriter",
    "functions.attributes",
    "verifier.walk",
    "drivers.cleanup",
    "drivers.folding",
    "drivers.scope",
    "drivers.greedy.worklist",
    "drivers.conversion.one_shot",
    "drivers.conversion.rollback",
    "drivers.conversion.run",
]

# Holds Cython's own support code, which would otherwise be in every extension.
SHARED = "regraft.runtime.support._cython"
SHORTCUTS = Path("extension/shortcuts.h")

# Cython's functions, and what shortcuts.h has for them. `SITE` is a cache for one call.
REPLACEMENTS = {
    "__Pyx_PyObject_GetAttrStr(": "get_attribute(SITE, ",
    "__Pyx_PyObject_SetAttrStr(": "set_attribute(SITE, ",
    "__Pyx_PyObject_FastCallMethod(": "call_method_plainly(SITE, ",
    "__Pyx_Object_VectorcallMethodKwds(": "call_method(SITE, ",
    "__Pyx_PyObject_FastCall(": "call_function(",
    "__Pyx_PyObject_IsTrue(": "is_true(",
    "PyObject_Length(": "length_of(",
}


def with_shortcuts(code):
    """Cython's C code, in which the module's functions use shortcuts.h."""
    head, functions, tail = re.split(
        r"/\* #### Code section: (?:module_code|module_exttypes) ### \*/", code
    )
    sites = count()
    functions = re.sub(
        rf"\b(?:{'|'.join(map(re.escape, REPLACEMENTS))})",
        lambda call: REPLACEMENTS[call[0]].replace("SITE", f"&sites[{next(sites)}]"),
        functions,
    )
    declaration = f"static Site sites[{next(sites) + 1}];\n"
    return head + SHORTCUTS.read_text() + declaration + functions + tail


def cython(*arguments):
    subprocess.run([sys.executable, "-m", "cython", *arguments], check=True)


class BuildCore(build_ext):
    """Builds every extension, or else none."""

    def run(self):
        self.force, self.parallel = True, self.parallel or os.cpu_count()
        self.remove_extensions()
        try:
            super().run()
        except Exception as error:
            self.remove_extensions()
            self.extensions = []
            self.warn(
                f"regraft's core could not be compiled: {error}\n"
                "regraft will run as plain Python, which does the same more slowly."
            )

    def remove_extensions(self):
        """Remove what an earlier or a failed build left, which would hide the source."""
        for path in Path(self.build_lib).rglob("*"):
            if path.suffix in (".so", ".pyd"):
                path.unlink()

    def build_extensions(self):
        if self.compiler.compiler_type == "unix":
            for extension in self.extensions:
                extension.extra_compile_args = ["-O2", "-g0"]
        # The first one shows whether there is a compiler, before any more work is done.
        first, *self.extensions = everything = self.extensions
        self.build_extension(first)
        super().build_extensions()
        self.extensions = everything

    def build_extension(self, extension):
        output = Path(self.build_temp, f"{extension.name.replace('.', '/')}.c")
        output.parent.mkdir(parents=True, exist_ok=True)
        if extension.name == SHARED:
            cython(f"--generate-shared={output}")
        else:
            # Annotations are for mypy. As C types they would refuse a wrong argument
            # before the rewriter could report it.
            options = ["-3", "-X", "annotation_typing=False", f"--shared={SHARED}"]
            names = ["--module-name", extension.name, "-o", output]
            cython(*options, *names, *extension.sources)
            code = with_shortcuts(output.read_text(encoding="utf-8"))
            output.write_text(code, encoding="utf-8")
        extension.sources = [str(output)]
        super().build_extension(extension)


def extensions():
    if (
        os.environ.get("REGRAFT_PURE", "0") not in ("", "0")
        # An editable install must follow the source as it is edited.
        or {"editable_wheel", "develop"}.intersection(sys.argv)
        # shortcuts.h relies on CPython's objects, and on its global lock.
        or sys.implementation.name != "cpython"
        or sysconfig.get_config_var("Py_GIL_DISABLED")
    ):
        return []
    return [Extension(SHARED, [])] + [
        Extension(f"regraft.runtime.{name}", [f"runtime/{name.replace('.', '/')}.py"])
        for name in COMPILED
    ]


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildCore})
