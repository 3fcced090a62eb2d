"""The language `pdll` and its generators, for `textx check` and `textx generate`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from textx import GeneratorDesc, LanguageDesc, TextXError
from textx.generators import gen_file, get_output_filename
from textx.metamodel import TextXMetaModel
from textx.registration import GeneratorParam

from regraft.codegen.compiling import Language, Settings, check_source, compile_source
from regraft.runtime.support.diagnostics import Place, RegraftError, Source
from regraft.runtime.support.files import write_file

_LOG = logging.getLogger(__name__)
_PARAMETERS = {
    "include_dirs": f"Folders to search for included files, joined by '{os.pathsep}'",
    "tblgen": "The llvm-tblgen that reads .td files",
}


class _Model(NamedTuple):
    """A rule file without errors."""

    source: Source
    settings: Settings


class _MetaModel(TextXMetaModel):  # type: ignore[misc]
    """Runs the parser and the checker, since the grammar resolves no names or includes."""

    def __init__(self) -> None:
        super().__init__()
        for name, description in _PARAMETERS.items():
            self.model_param_defs.add(name, description)

    def model_from_file(self, file_name: str, *_: Any, **options: Any) -> _Model:
        with _as_textx_error():
            return _checked(Source.read(file_name), options)

    def model_from_str(
        self, model_str: str, file_name: str | None = None, *_: Any, **options: Any
    ) -> _Model:
        with _as_textx_error():
            return _checked(Source(model_str, file_name or "<rules>"), options)


def _checked(source: Source, options: dict[str, Any]) -> _Model:
    given = {name: options.get(name, "") for name in _PARAMETERS}
    for name, value in given.items():
        if not isinstance(value, str):
            raise TextXError(f"--{name.replace('_', '-')} needs a value")
    folders = filter(None, given["include_dirs"].split(os.pathsep))
    settings = Settings.of(folders, given["tblgen"])
    for warning in check_source(source, settings, to_run=False).diagnostics:
        _LOG.warning("%s", warning)
    return _Model(source, settings)


@contextmanager
def _as_textx_error() -> Iterator[None]:
    try:
        yield
    except RegraftError as error:
        raise TextXError(str(error)) from error


def _generator(language: Language, extension: str, description: str) -> Any:
    def generate(
        metamodel: _MetaModel,
        model: _Model | None,
        output_path: str | None,
        overwrite: bool,
        debug: bool,
        **_: Any,
    ) -> None:
        if model is None:
            raise TextXError("name a rule file")
        source, settings = model
        output = get_output_filename(source.name, output_path, extension)

        def write() -> None:
            with _as_textx_error():
                # The warnings were already shown when the model was read.
                text, files = compile_source(source, settings, lambda _: None, language)
                if os.path.realpath(output) in map(os.path.realpath, files):
                    message = "the rules are read from this file, so it is not replaced"
                    raise RegraftError.at(Place(output), message)
                os.makedirs(os.path.dirname(output), exist_ok=True)
                write_file(output, text)

        gen_file(source.name, output, write, overwrite)

    parameters = [GeneratorParam(*pair, False) for pair in _PARAMETERS.items()]
    return GeneratorDesc("pdll", language, description, generate, parameters)


pdll = LanguageDesc("pdll", "*.pdll", "Rewrite rules for MLIR-style IR", _MetaModel)
to_python = _generator("python", "py", "A Python module of patterns")
to_pdl = _generator("pdl", "pdl.mlir", "Patterns in MLIR's pdl dialect")
