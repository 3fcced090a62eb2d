"""Seeded programs and rules to time, and an interpreter that checks the results."""

import operator
import random
from collections.abc import Callable, Sequence

from regraft.runtime import Block, Operation, Value, functions as fn

_MEANINGS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << (b % 64),
}
NAMES = [name for name in _MEANINGS if name != "shl"]
FUNCTION_SIZE = 250


class Function:
    """A function of four arguments, as text. Each expression takes the one before it."""

    def __init__(self, chance: random.Random, dialect: str, type: str) -> None:
        self.chance, self.dialect, self.type = chance, dialect, type
        self.lines: list[str] = []
        self.values = [f"%arg{n}" for n in range(4)]
        self._last = ""

    def op(self, name: str, a: str, b: str) -> str:
        t, spelled = (
            self.type,
            f"{self.dialect}.{name}{'i' * (self.dialect == 'arith')}",
        )
        return self._add(f'"{spelled}"({a}, {b}) : ({t}, {t}) -> {t}')

    def constant(self, value: int, type: str = "") -> str:
        t = type or self.type
        return self._add(f'"arith.constant"() <{{value = {value} : {t}}}> : () -> {t}')

    def _add(self, text: str) -> str:
        self.lines.append(f"%{len(self.lines)} = {text}\n")
        return f"%{len(self.lines) - 1}"

    def operands(self) -> tuple[str, str, str]:
        """The latest value, and two older ones."""
        older = self.values[:3] + self.values[4:-4][-8:]
        y, z = self.chance.sample([value for value in older if value != self._last], 2)
        self._last = y
        return self.values[-1], y, z

    def plain(self) -> None:
        """An op that no rule or fold applies to."""
        x, y, _ = self.operands()
        name = ("mul", "add", "or", "xor", "and", "sub")[len(self.values) % 6]
        self.values.append(self.op(name, x, y))

    def idiom(self) -> None:
        """Adds ops that one of the rules of peepholes.pdll matches."""
        (x, y, z), op = self.operands(), self.op
        makers = (
            lambda: op("add", op("sub", x, y), y),
            lambda: op("and", x, op("or", x, y)),
            lambda: op("sub", op("mul", x, y), op("mul", x, z)),
        )
        self.values.append(op("xor", self.chance.choice(makers)(), z))

    def foldable(self) -> None:
        (x, y, _), op, number = self.operands(), self.op, self.chance.randrange
        c, d = number(2, 100), number(2, 100)
        makers = (
            lambda: op("add", x, self.constant(0)),
            lambda: op("mul", x, self.constant(1)),
            lambda: op("add", x, op("mul", self.constant(c), self.constant(d))),
            lambda: op("add", op("add", x, self.constant(c)), self.constant(d)),
            lambda: op("sub", op("add", x, y), y),
            lambda: op("xor", op("xor", x, y), y),
        )
        self.values.append(op("xor", self.chance.choice(makers)(), y))

    def fill(self, size: int, special: Callable[[], None], share: float = 0.25) -> None:
        """Add about `size` ops. That `share` of the expressions are `special`."""
        goal = len(self.lines) + size
        while len(self.lines) < goal:
            (special if self.chance.random() < share else self.plain)()

    def loops(self, depth: int) -> None:
        """Foldable code before, inside and after a nest of loops."""
        size, t = FUNCTION_SIZE // 6, self.type
        self.fill(size, self.foldable)
        if depth:
            bounds = ", ".join(self.constant(n, "index") for n in (0, 2, 1))
            loop = self._add(f'"scf.for"({bounds}, {self.values[-1]}) ({{')
            self.lines.append(f"^bb0(%i{depth}: index, %carried{depth}: {t}):\n")
            outside = list(self.values)
            self.values.append(f"%carried{depth}")
            self.loops(depth - 1)
            self.lines.append(f'"scf.yield"({self.values[-1]}) : ({t}) -> ()\n')
            self.lines.append(f"}}) : (index, index, index, {t}) -> {t}\n")
            self.values = [*outside, loop]
        self.fill(size, self.foldable)

    def text(self, name: str) -> str:
        t = self.type
        signature = f"({', '.join([t] * 4)}) -> {t}"
        arguments = ", ".join(f"{value}: {t}" for value in self.values[:4])
        return (
            f'"func.func"() <{{sym_name = "{name}", function_type = {signature}}}> ({{\n'
            f"^bb0({arguments}):\n{''.join(self.lines)}"
            f'"func.return"({self.values[-1]}) : ({t}) -> ()\n}}) : () -> ()\n'
        )


# For each kind of program: its dialect, its type, and how a function is filled.
KINDS: dict[str, tuple[str, str, Callable[[Function], None]]] = {
    "peepholes": ("llvm", "i64", lambda f: f.fill(FUNCTION_SIZE, f.idiom)),
    "dense": ("llvm", "i64", lambda f: f.fill(FUNCTION_SIZE, f.idiom, 1)),
    "loops": ("arith", "i64", lambda f: f.loops(2)),
    "i64": ("arith", "i64", lambda f: f.fill(FUNCTION_SIZE, f.plain)),
    "index": ("arith", "index", lambda f: f.fill(FUNCTION_SIZE, f.plain)),
}


def program(kind: str, ops: int) -> str:
    """Functions of about `ops` ops in all."""
    chance, texts = random.Random(1), []
    dialect, type, fill = KINDS[kind]
    for number in range(ops // FUNCTION_SIZE):
        fill(function := Function(chance, dialect, type))
        texts.append(function.text(f"f{number}"))
    return "".join(texts)


def idle_rules(count: int) -> str:
    """Rules that never fire: each needs three common ops and one that is absent."""
    chance, rules = random.Random(2), []
    for number in range(count):
        tree = f"op<target.intrinsic{number}>.0"
        for other in ("_: Value", "_: Value", "x: Value"):
            operands = ", ".join(chance.sample([tree, other], 2))
            tree = f"op<llvm.{chance.choice(NAMES)}>({operands})"
        rules.append(f"Pattern Select{number} => replace {tree} with x;\n")
    return "".join(rules)


def outcomes(module: Operation) -> list[int]:
    """What each function returns for some arguments."""
    chance = random.Random(3)
    functions = [op for op in module.walk() if op.name == "func.func"]
    return [
        _run(f.regions[0].blocks[0], [chance.getrandbits(64) for _ in range(4)], {})
        for f in functions
    ]


def _run(block: Block, arguments: Sequence[int], values: dict[Value, int]) -> int:
    values.update(zip(block.arguments, arguments, strict=True))
    *ops, end = block.ops
    for op in ops:
        given, name = [values[v] for v in op.operands], op.name.rpartition(".")[2]
        if name == "constant":
            result = fn.unsigned(fn.get_attr(op, "value"))
        elif name == "for":
            *bounds, result = given
            for index in range(*bounds):
                result = _run(op.regions[0].blocks[0], [index, result], values)
        elif name == "unrealized_conversion_cast":
            (result,) = given
        else:
            result = _MEANINGS[name.removesuffix("i")](*given)
        values[op.results[0]] = result % 2**64
    return values[end.operands[0]]
