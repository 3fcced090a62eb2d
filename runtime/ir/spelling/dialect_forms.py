"""The parameters of a whole type or attribute, with what is known of its dialect's printer.

A printer may leave out a default, or have a notation of its own. `read` undoes that and
`write` does it again, so that a rule sees plain parameters and builds what MLIR prints.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from regraft.runtime.ir.spelling.opaque import TOKEN
from regraft.runtime.ir.spelling.parameters import (
    WORD,
    Body,
    Parameter,
    bracketed,
    check_keys,
    listed,
    outer_tokens,
)


def _lists(keys: str) -> dict[str, str | None]:
    return dict.fromkeys(keys.split(), "[]")


_CONVOLUTION = (
    ("input", {"b": "batch", "f": "feature"}),
    ("kernel", {"i": "input_feature", "o": "output_feature"}),
    ("output", {"b": "batch", "f": "feature"}),
)
_HLO: dict[str, dict[str, str | None]] = {
    "dot": _lists(
        "lhs_batching_dimensions rhs_batching_dimensions "
        "lhs_contracting_dimensions rhs_contracting_dimensions"
    ),
    "gather": _lists(
        "offset_dims collapsed_slice_dims operand_batching_dims "
        "start_indices_batching_dims start_index_map"
    )
    | {"index_vector_dim": "0"},
    "scatter": _lists(
        "update_window_dims inserted_window_dims input_batching_dims "
        "scatter_indices_batching_dims scatter_dims_to_operand_dims"
    )
    | {"index_vector_dim": "0"},
    "conv": {
        f"{side}_{role}": None
        for side, letters in _CONVOLUTION
        for role in (
            *(f"{r}_dimension" for r in letters.values()),
            "spatial_dimensions",
        )
    },
}

KEYS: dict[str, dict[str, str | None]] = {
    **{
        f"#{d}.{name}": keys
        for d in ("stablehlo", "mhlo")
        for name, keys in _HLO.items()
    },
    "#sparse_tensor.encoding": {
        "map": None,
        "posWidth": "0",
        "crdWidth": "0",
        "explicitVal": None,
        "implicitVal": None,
    },
}
"""The keys in the order in which they are printed, each with the value that is left out."""

# What these types stand for when they are printed without brackets.
_BARE = {
    "!llvm.ptr": (Parameter("0"),),
    "!torch.tensor": (Parameter("*"), Parameter("unk")),
    "!torch.vtensor": (Parameter("*"), Parameter("unk")),
}
_CONVOLUTIONS = ("#stablehlo.conv", "#mhlo.conv")
# Directly inside these types, those of `_LLVM_SHORT` are printed without `!llvm.`.
_LLVM_HOLDERS = ("!llvm.array", "!llvm.func", "!llvm.struct", "!llvm.target")
_LLVM_SHORT = "array|func|label|metadata|ptr|struct|target|token|void|x86_amx"


class Form(NamedTuple):
    """A type or an attribute, such as `#a.b<{k = 1}> : i32`, taken apart."""

    name: str
    """`#a.b`."""
    body: Body
    """`<{k = 1}>`."""
    suffix: str = ""
    """` : i32`."""
    keeps_brackets: bool = False
    """Whether it is `#a.b<>`, and not `#a.b`, once it has no parameters."""


def empty(name: str) -> Form:
    """The form in which to write a new `name`, which has its `#` or `!`."""
    braces = name == "#sparse_tensor.encoding"
    return Form(name, Body("<{ ", (), " }>") if braces else Body("<", (), ">"))


def read(text: str) -> Form:
    """The form of `text`, which is evenly spaced."""
    sigil, word, *rest = outer_tokens(text)
    name = text[: word.end()]
    if sigil[0] not in ("#", "!"):
        raise ValueError("it is not of a dialect")
    if not rest or rest[0][0] != "<":
        body = empty(name).body._replace(parameters=_BARE.get(name, ()))
        return Form(name, body, text[word.end() :])
    inside, suffix = text[rest[0].end() : rest[1].start()], text[rest[1].end() :]
    if name in _CONVOLUTIONS:
        return Form(name, Body("<", _read_convolution(inside), ">"), suffix)
    if name in _LLVM_HOLDERS:
        inside = _with_llvm_prefix(inside, "!llvm.")
    body = _body(name, inside)
    known, given = KEYS.get(name, {}), {p.key: p for p in body.parameters}
    if known and given.keys() <= known.keys():
        filled = {key: Parameter(v, key) for key, v in known.items() if v} | given
        body = body._replace(parameters=tuple(filled[k] for k in known if k in filled))
    return Form(name, body, suffix, "" not in given or "." not in name)


def _body(name: str, inside: str) -> Body:
    if "." not in name and (mnemonic := re.match(WORD, inside)):
        # As in `#gpu<dim x>` or `#sparse_tensor<slice(0, 4, 1)>`.
        rest = inside[mnemonic.end() :]
        if not re.match(r' [\w"#!@]|[(\[]', rest):
            raise ValueError("its name cannot be told from its parameters")
        return Body(f"<{mnemonic[0]} ", listed(rest), ">")
    parameters = listed(inside)
    if len(parameters) == 1 and re.match(rf"\{{ ?{WORD} =", inside):
        return Body("<{ ", bracketed(inside).parameters, " }>")
    return Body("<", parameters, ">")


def write(form: Form, parameters: Sequence[Parameter]) -> str:
    """The text of `form` with other parameters."""
    name, body, suffix, keeps_brackets = form
    check_keys(parameters)
    if known := KEYS.get(name):
        given = {parameter.key: parameter for parameter in parameters}
        for key in given:
            if key not in known:
                raise ValueError(f"'{name}' has no key '{key}'")
        parameters = [
            given[key]
            for key, default in known.items()
            if key in given and given[key] != Parameter(default or "", key)
        ]
    elif tuple(parameters) == _BARE.get(name) or (
        not parameters and not keeps_brackets
    ):
        return name + suffix
    if name in _CONVOLUTIONS:
        return f"{name}<{_write_convolution(parameters)}>{suffix}"
    inside = ", ".join(map(str, parameters))
    if name in _LLVM_HOLDERS:
        inside = _with_llvm_prefix(inside, "")
    return f"{name}{body.opening}{inside}{body.closing}{suffix}"


def _with_llvm_prefix(text: str, prefix: str) -> str:
    """`text` with `prefix` before each LLVM type that is inside no `<>`."""
    depth = 0

    def respelled(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] == "<") - (token[0] == ">")
        short = re.fullmatch(rf"(?:!llvm\.)?({_LLVM_SHORT})", token[0])
        return prefix + short[1] if short and not depth else token[0]

    return re.sub(rf"->|![\w$.]++|{TOKEN}", respelled, text)


def _read_convolution(text: str) -> tuple[Parameter, ...]:
    """The keys that `[b, 0, f]x[0, i, o] -> [b, 0, f]` stands for."""
    group = r"\[([\w,]*+)\]"
    found = re.fullmatch(f"{group}x{group}->{group}", text.replace(" ", ""))
    if found is None:
        return listed(text.removeprefix("raw "))
    values: list[object] = []
    for (_, letters), written in zip(_CONVOLUTION, found.groups(), strict=True):
        labels = written.split(",")
        spatial = [str(index) for index in range(len(labels) - 2)]
        if sorted(labels) != sorted([*letters, *spatial]):
            raise ValueError(f"[{written}] does not name each dimension once")
        values += [*map(labels.index, letters), [*map(labels.index, spatial)]]
    return tuple(map(Parameter, map(str, values), _HLO["conv"]))


def _write_convolution(parameters: Sequence[Parameter]) -> str:
    if len(parameters) != len(_HLO["conv"]):
        raise ValueError("a convolution needs all of its nine keys")
    groups = []
    for index, (side, letters) in enumerate(_CONVOLUTION):
        first, second, spatial = parameters[3 * index : 3 * index + 3]
        places = [p.text for p in (first, second, *bracketed(spatial.text).parameters)]
        labels = dict(zip(places, [*letters, *range(len(places) - 2)], strict=True))
        wanted = [str(place) for place in range(len(places))]
        if sorted(places) != sorted(wanted):
            raise ValueError(f"the dimensions of the {side} are not a permutation")
        groups.append(f"[{', '.join(str(labels[place]) for place in wanted)}]")
    return "{}x{}->{}".format(*groups)
