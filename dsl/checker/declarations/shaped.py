"""`shaped torch.vtensor with shape(0), element(1);`"""

from __future__ import annotations

from regraft.dsl.checker.state.report import refuse
from regraft.dsl.checker.state.unit import Unit
from regraft.dsl.syntax import tree
from regraft.runtime.ir.attributes import ArrayAttr, Attribute, IntegerAttr, StringAttr
from regraft.runtime.ir.types import I64
from regraft.runtime.support.diagnostics import note

_EXAMPLE = "as in 'shaped torch.vtensor with shape(0), element(1);'"


def declare(unit: Unit, node: tree.Shaped) -> None:
    name = node.name.text
    if "." not in name:
        message = "this needs the type's dialect and name"
        raise refuse(node.name.span, message, note(_EXAMPLE))
    places = {option.name.text: option for option in node.options}
    if len(node.options) != 2 or places.keys() != {"shape", "element"}:
        message = "'shaped' takes one 'shape' and one 'element'"
        raise refuse(node.span, message, note(_EXAMPLE))
    entry = ArrayAttr([_place(places["shape"]), _place(places["element"])])
    if unit.shaped.setdefault(name, entry) is not entry:
        raise refuse(node.name.span, f"'{name}' is already shaped in another way")


def _place(option: tree.Option) -> Attribute:
    match option.arguments:
        case (tree.Scalar(value=str(key)),):
            return StringAttr(key)
        case (tree.Scalar(value=int(position)),) if position < 1 << 16:
            return IntegerAttr(position, I64)
    message = f"'{option.name.text}' takes a parameter's position, or its key in quotes"
    raise refuse(option.span, message, note(_EXAMPLE))
