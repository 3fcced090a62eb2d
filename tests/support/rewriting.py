"""A short spelling of IR, and of Python rules, for tests of the rewriter and drivers.

    x = src; y z = pair(x) value=1; loop(y) { ^(i) use(i) }; br -> next; ^next ret

`|` parts the regions of an op. Ops are of the dialect `t`, values are `i32`, and an attribute is a unit or an integer.
Each op's location is its line and column in `input`.
"""

import re

from regraft.runtime import (
    Block,
    Fold,
    IntegerAttr,
    IntegerType,
    Listener,
    Materializer,
    OpDefinition,
    Operation,
    Parameter,
    Pattern,
    Region,
    RuleSet,
    TransformOp,
    UnitAttr,
    print_ir,
    verify,
)
from regraft.runtime.ir.locations import FileLoc
from regraft.runtime.support.diagnostics import Source

I32 = IntegerType(32)

DEFINITIONS = [
    OpDefinition("t.add", traits="pure", attributes=["flags"]),
    OpDefinition("t.const", traits="pure constant", attributes=["value"]),
    OpDefinition("t.func", traits="isolated"),
    OpDefinition("t.loop", traits="recursively_pure"),
    OpDefinition("t.yield", traits="pure terminator"),
]

_ITEM = re.compile(
    r"""[\s;]*(?:
        (?P<brace>[{}|])
      | \^(?P<label>\w*) (?:\((?P<arguments>[^)]*)\))?
      | (?:(?P<results>[\w ]+?)[ ]=[ ])? (?P<name>\w+) (?:\((?P<operands>[^)]*)\))?
        (?P<attributes>(?:[ ]\w+(?:=\d+)?)*) (?:[ ]->(?P<successors>(?:[ ]\w+)+))?
    )""",
    re.VERBOSE,
)


def integer(number):
    return IntegerAttr(number, I32)


class Program:
    """A module. `program["add"]` is its first `t.add`, `program.x` the value `x`."""

    def __init__(self, text):
        self.module = Operation("builtin.module", regions=[Region([Block()])])
        self._values, self._labels = {}, {}
        source, operands = Source(text, "input"), {}
        open_regions = [self.module.regions[0]]
        op = None
        for item in _ITEM.finditer(text):
            region = open_regions[-1]
            if item["brace"]:
                if item["brace"] != "{":
                    op = open_regions.pop().parent
                if item["brace"] != "}":
                    open_regions.append(Region([Block()]))
                    open_regions[-1].parent = op
                    op.regions += (open_regions[-1],)
            elif item["name"]:
                op = self._op(item, source)
                operands[op] = (item["operands"] or "").split()
                region.last.append(op)
            else:
                if item["label"]:
                    region.append(self._labels.setdefault(item["label"], Block()))
                for name in (item["arguments"] or "").split():
                    self._values[name] = region.last.add_argument(I32)
        for op, names in operands.items():
            op.set_operands(self._values[name] for name in names)

    def _op(self, item, source):
        results = (item["results"] or "").split()
        pairs = [word.partition("=") for word in item["attributes"].split()]
        labels = (item["successors"] or "").split()
        op = Operation(
            f"t.{item['name']}",
            (),
            [I32] * len(results),
            {key: integer(int(n)) if n else UnitAttr() for key, _, n in pairs},
            successors=[self._labels.setdefault(label, Block()) for label in labels],
            location=FileLoc(
                *source.place(item.start("results" if results else "name"))[:3]
            ),
        )
        self._values.update(zip(results, op.results, strict=True))
        return op

    def expect(self, text):
        """Assert that the module is well formed, and is what `text` spells."""
        verify(self.module, DEFINITIONS)
        assert _printed(self.module) == _printed(Program(text).module)

    def __getattr__(self, name):
        if name not in self._values:
            raise AttributeError(name)
        return self._values[name]

    def __getitem__(self, name):
        return next(op for op in self.module.walk() if op.name == f"t.{name}")


def _printed(module):
    """The text of `module`, with properties as attributes."""
    copy = module.clone()
    for op in copy.walk():
        op.attributes, op.properties = {**op.attributes, **op.properties}, {}
    return print_ir(copy)


def short(op):
    return op.name.removeprefix("t.")


def pattern(root, body, name="Rule", **settings):
    """A pattern on `t.ROOT`, or on any op, which calls `body(op, rewriter)`."""
    settings["roots"] = (f"t.{root}",) if root else ()
    return type(name, (Pattern,), {"match_and_rewrite": staticmethod(body), **settings})


def fold(root, body, name="Folder"):
    return type(name, (Fold,), {"fold": staticmethod(body), "roots": (f"t.{root}",)})


def rename(old, new, **settings):
    """A pattern called `old_to_new`."""

    def body(op, rewriter):
        rewriter.replace_with_new(op, f"t.{new}", op.operands[:])

    return pattern(old, body, f"{old}_to_{new}", **settings)


def transforming(body):
    """A transform op that calls `body(root, steps)`, in a list."""
    members = {
        "name": "t.main",
        "parameters": (Parameter("root", "Ops"),),
        "modifies_payload": True,
        "apply": staticmethod(body),
    }
    return [type("Main", (TransformOp,), members)]


class SmallConstant(Materializer):
    """Builds the integers below 100."""

    dialect = "t"

    def materialize(self, value, type, rewriter):
        if value.value >= 100:
            return None
        return rewriter.create("t.const", [], [type], {"value": value}).results[0]


def rules(*members):
    return RuleSet([*members, SmallConstant], definitions=DEFINITIONS)


class Events(Listener):
    """Keeps what it hears in `heard`."""

    def __init__(self):
        self.heard = []

    def op_inserted(self, op):
        self.heard.append(f"inserted {short(op)}")

    def op_moved(self, op):
        self.heard.append(f"moved {short(op)}")

    def op_edited(self, op):
        self.heard.append(f"edited {short(op)}")

    def op_replaced(self, op, values):
        self.heard.append(f"replaced {short(op)}")

    def op_erased(self, op):
        self.heard.append(f"erased {short(op)}")

    def block_erased(self, block):
        self.heard.append("erased a block")

    def rule_applied(self, rule, op):
        self.heard.append(f"{rule.name} on {short(op)}")
