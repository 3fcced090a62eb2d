"""Random rules in plain PDLL, and IR for them to match.

MLIR leaves open the order of visits. So no rule looks at an op that another rewrites.
"""

import random
from dataclasses import dataclass, field

from regraft.runtime import parse_ir

TYPES = ["i32", "i64", "f32"]
ATTRIBUTES = ["1 : i32", "2 : i32", "1 : i64", "255 : i8", "-1 : i8", '\\"s\\"', "unit"]
INNER = ["in.a", "in.b", "in.c"]
SEGMENTED = "test.attr_sized_operands"

# The op is registered in mlir-opt, which is where PDL learns of its segments.
DEFINITIONS = """
include "mlir/IR/OpBase.td"
def Test_Dialect : Dialect { let name = "test"; }
def Sized : Op<Test_Dialect, "attr_sized_operands", [AttrSizedOperandSegments]> {
  let arguments = (ins Variadic<I32>:$a, Variadic<I32>:$b, I32:$c, Variadic<I32>:$d);
}
"""


@dataclass
class Variable:
    name: str
    kind: str
    type: object = None


@dataclass
class Shape:
    """An op expression. `result` is the one that its user takes."""

    name: str | None
    operands: list | None = None
    attributes: dict = field(default_factory=dict)
    types: list | None = None
    result: int = 0


class RandomRule:
    def __init__(self, rng, number):
        self.rng, self.number = rng, number
        self.variables, self.helpers = [], []
        self.user = None
        if rng.random() < 0.15:
            groups = [self.variable("ValueRange") for _ in range(3)]
            self.root = Shape(SEGMENTED, [*groups[:2], self.operand(1), groups[2]])
        else:
            self.root = self.shape(rng.choice(["root.a", "root.b"]), 2)
            self.root.types = [self.part("Type", TYPES)]
        if self.of_kind("Value") and rng.random() < 0.3:
            anchor = rng.choice(self.of_kind("Value"))
            self.user = Shape(
                f"user.u{number}", [anchor], {"k": rng.choice(ATTRIBUTES)}
            )

    def of_kind(self, kind):
        return [variable for variable in self.variables if variable.kind == kind]

    def variable(self, kind):
        if self.of_kind(kind) and self.rng.random() < 0.3:
            return self.rng.choice(self.of_kind(kind))
        made = Variable(f"v{len(self.variables)}", kind)
        if kind == "Value" and self.rng.random() < 0.3:
            made.type = self.part("Type", TYPES)
            made.name = f"v{len(self.variables)}"
        self.variables.append(made)
        return made

    def part(self, kind, literals):
        return (
            self.variable(kind)
            if self.rng.random() < 0.6
            else self.rng.choice(literals)
        )

    def operand(self, depth):
        if depth and self.rng.random() < 0.5:
            made = self.shape(self.rng.choice([*INNER, None]), depth - 1)
            made.result = int(self.rng.random() < 0.2)
            if self.rng.random() < 0.4:
                made.types = [self.part("Type", TYPES) for _ in range(made.result + 1)]
            return made
        return self.variable("Value")

    def shape(self, name, depth):
        made, rng = Shape(name), self.rng
        if rng.random() < 0.85:
            made.operands = [self.operand(depth) for _ in range(rng.randint(0, 3))]
            if rng.random() < 0.25:
                made.operands.append(self.variable("ValueRange"))
        for key in rng.sample(["k", "m"], rng.choice([0, 0, 1, 2])):
            made.attributes[key] = self.part("Attr", ATTRIBUTES)
        return made

    def spell(self, part, literal=""):
        if isinstance(part, str):
            return f'{literal}<"{part}">'
        if isinstance(part, Variable):
            return part.name
        text = self.spell_op(part)
        if self.rng.random() < 0.3:
            name = f"Match{self.number}_{len(self.helpers)}"
            formal = ", ".join(f"{v.name}: {v.kind}" for v in self.variables)
            self.helpers.append(f"Constraint {name}({formal}) -> Op => {text};")
            text = f"{name}({', '.join(v.name for v in self.variables)})"
        return f"{text}.{part.result}"

    def spell_op(self, shape):
        text = f"op<{shape.name or ''}>"
        if shape.operands is not None:
            text += f"({', '.join(map(self.spell, shape.operands))})"
        if shape.attributes:
            pairs = (
                f"{k} = {self.spell(v, 'attr')}" for k, v in shape.attributes.items()
            )
            text += f" {{{', '.join(pairs)}}}"
        if shape.types is not None:
            text += f" -> ({', '.join(self.spell(t, 'type') for t in shape.types)})"
        return text

    def replacement(self):
        rng = self.rng
        values = [v for v in self.variables if v.kind.startswith("Value")]
        built = Shape(f"out.r{self.number}", rng.sample(values, min(len(values), 3)))
        built.attributes = {v.name: v for v in self.of_kind("Attr")}
        if rng.random() < 0.4:
            types = [rng.choice([*self.of_kind("Type"), "i1"])]
            built.operands.append(Shape("out.inner", built.operands[:1], {}, types))
        if rng.random() < 0.5:
            built.types = self.root.types or []
        helpers, self.helpers = self.helpers, []
        text = self.spell_op(built)
        self.helpers = helpers + [
            helper.replace("Constraint", "Rewrite").replace("Match", "Build")
            for helper in self.helpers
        ]
        return text.replace("Match", "Build")

    def text(self, benefit):
        lines = [
            f"let {v.name}: {v.kind}{f'<{t}>' if (t := v.type and self.spell(v.type, 'type')) else ''};"
            for v in self.variables
        ]
        lines.append(f"let root = {self.spell_op(self.root)};")
        if self.user:
            lines.append(f"let user = {self.spell_op(self.user)};")
        if self.root.name == SEGMENTED:
            edits = f"{self.replacement().removesuffix(' -> ()')} -> (); erase root;"
        else:
            edits = f"replace root with {self.replacement()};"
        # PDL takes a second root only if the rewrite uses it.
        edits += " erase user;" if self.user else ""
        lines.append(f"rewrite root with {{ {edits} }};")
        head = f"Pattern P{self.number} with benefit({benefit})"
        return "\n".join([*self.helpers, f"{head} {{", *lines, "}\n"])


class RandomIr:
    """Ops that follow the shapes of rules, with a slip here and there."""

    def __init__(self, rng):
        self.rng, self.lines, self.bound = rng, [], {}

    def slips(self):
        return self.rng.random() < 0.04

    def emit(self, name, operands, attributes, types):
        result = f"%{len(self.lines)}"
        values, kinds = (", ".join(o[i] for o in operands) for i in (0, 1))
        named = ", ".join(f"{k} = {v}" for k, v in attributes.items()).replace("\\", "")
        head = f"{result}:{len(types)} = " if types else ""
        self.lines.append(
            f'{head}"{name}"({values}) {{{named}}} : ({kinds}) -> ({", ".join(types)})'
        )
        return [(f"{result}#{index}", type) for index, type in enumerate(types)]

    def fresh(self, type):
        return self.emit("in.leaf", [], {}, [type])[0]

    def choose(self, part, literals):
        if self.slips():
            return self.rng.choice(literals)
        if isinstance(part, str):
            return part
        return self.bound.setdefault(part.name, self.rng.choice(literals))

    def values(self, part, types):
        if isinstance(part, Shape):
            results = self.op(part, types)
            return [self.rng.choice(results) if self.slips() else results[part.result]]
        if part.name not in self.bound or self.slips():
            count = 1 if part.kind == "Value" else self.rng.randint(0, 2)
            type = (
                self.choose(part.type, types) if part.type else self.rng.choice(types)
            )
            self.bound[part.name] = [self.fresh(type) for _ in range(count)]
        return self.bound[part.name]

    def op(self, shape, types=TYPES):
        rng = self.rng
        inputs = ["i32"] if shape.name == SEGMENTED else TYPES
        groups = [self.values(part, inputs) for part in shape.operands or []]
        operands = [value for group in groups for value in group]
        if shape.name == SEGMENTED:
            sizes = ", ".join(str(len(group)) for group in groups)
            named = {"operandSegmentSizes": f"array<i32: {sizes}>"}
            if all(type == "i32" for _, type in operands):
                self.emit(SEGMENTED, operands, named, [])
            return []
        if self.slips():
            operands.append(self.fresh("i32"))
        named = {k: self.choose(v, ATTRIBUTES) for k, v in shape.attributes.items()}
        results = [self.choose(t, types) for t in shape.types or []]
        results = results or rng.choices(types, k=shape.result + rng.randint(1, 2))
        name = shape.name if shape.name and not self.slips() else rng.choice(INNER)
        return self.emit(name, operands, named, results)

    def add(self, rule):
        self.bound = {}
        self.emit("keep.alive", self.op(rule.root), {}, [])
        if rule.user and self.rng.random() < 0.7:
            self.op(rule.user)


def rules_and_payload(seed, benefit):
    """Rules that include DEFINITIONS as ops.td. `benefit` takes a rule's number."""
    rng = random.Random(seed)
    rules = [RandomRule(rng, number) for number in range(10)]
    text = "".join(rule.text(benefit(rule.number)) for rule in rules)
    ir = RandomIr(rng)
    for rule in rules * 6:
        ir.add(rule)
    return f'#include "ops.td"\n{text}', "\n".join(ir.lines)


def run_pdl(llvm, patterns, payload):
    """What mlir-opt makes of the ops in `payload`, given `module @patterns`."""
    both = f"{patterns}module @ir {{\n{payload}\n}}\n"
    flags = ["-test-pdl-bytecode-pass", "--mlir-print-op-generic"]
    return parse_ir(llvm.opt(both, *flags)).regions[0].first.last.clone()


def read_payload(llvm, payload):
    """The module that `run_pdl` starts from."""
    text = f"module @ir {{\n{payload}\n}}\n"
    return parse_ir(llvm.opt(text, "--mlir-print-op-generic"))
