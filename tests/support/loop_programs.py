"""Seeded programs of affine, linalg or scf ops, whose `main` returns a hash of its work."""

from itertools import count

HASH = """
func.func @mix(%state: memref<i64>, %x: i64) {
  %prime = arith.constant 1099511628211 : i64
  %old = memref.load %state[] : memref<i64>
  %mixed = arith.xori %old, %x : i64
  %new = arith.muli %mixed, %prime : i64
  memref.store %new, %state[] : memref<i64>
  return
}"""


class Writer:
    def __init__(self, chance):
        self.chance = chance
        self.lines = []
        self._numbers = count()

    def name(self):
        return f"%v{next(self._numbers)}"

    def value(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def index(self, n):
        return self.value(f"arith.constant {n} : index")

    def wide(self, index):
        return self.value(f"arith.index_cast {index} : index to i64")

    def mix(self, number):
        self.lines.append(
            f"func.call @mix(%state, {number}) : (memref<i64>, i64) -> ()"
        )


def program(kind, chance, parts=12):
    out = Writer(chance)
    out.lines += [
        "func.func @main() -> i64 {",
        "%state = memref.alloca() : memref<i64>",
        "%one = arith.constant 1 : i64",
        "memref.store %one, %state[] : memref<i64>",
    ]
    for _ in range(parts):
        {"affine": affine, "linalg": linalg, "scf": scf}[kind](out)
    out.lines += [
        "%hash = memref.load %state[] : memref<i64>",
        "return %hash : i64",
        "}",
    ]
    return HASH + "\n".join(out.lines)


def expression(chance, names, depth=3):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice([*names, *names, str(chance.randrange(-9, 9))])
    left = expression(chance, names, depth - 1)
    word = chance.choice(["+", "-", "*", "mod", "floordiv", "ceildiv"])
    if word in "+-":
        return f"({left} {word} {expression(chance, names, depth - 1)})"
    return f"({left} {word} {chance.randrange(-4 if word == '*' else 1, 6)})"


def affine(out):
    chance = out.chance
    symbol, buffer = out.index(chance.randrange(-9, 9)), out.value(
        "memref.alloca() : memref<7xi64>"
    )
    out.lines.append(
        f"affine.for %k = 0 to 7 {{ affine.store %one, {buffer}[%k] : memref<7xi64> }}"
    )
    i, j, carried, total = (out.name() for _ in range(4))

    def results(many):
        return ", ".join(expression(chance, ["d0", "d1", "s0"]) for _ in range(many))

    def applied(many):
        return f"affine_map<(d0, d1)[s0] -> ({results(many)})>({i}, {j})[{symbol}]"

    out.lines += [
        f"affine.for {i} = -7 to 8 step {chance.randrange(1, 4)} {{",
        (
            f"{total} = affine.for {j} = max affine_map<(d) -> (-5, d - 4)>({i}) to "
            f"min affine_map<(d)[s] -> (6, d + s + 5)>({i})[{symbol}] iter_args({carried} = %one) -> i64 {{"
        ),
    ]
    for op, many in [("apply", 1), ("min", 3), ("max", 2)]:
        out.mix(out.wide(out.value(f"affine.{op} {applied(many)}")))
    tests = f"{results(1)} >= 0, {results(1)} mod 2 == 0"
    picked = out.value(
        f"affine.if affine_set<(d0, d1)[s0] : ({tests})>({i}, {j})[{symbol}] -> i64 "
        f"{{ affine.yield {carried} : i64 }} else {{ affine.yield %one : i64 }}"
    )
    old = out.value(
        f"affine.load {buffer}[{expression(chance, [i, j])} mod 7] : memref<7xi64>"
    )
    new = out.value(f"arith.addi {old}, {picked} : i64")
    out.lines += [
        f"affine.store {new}, {buffer}[{expression(chance, [i, j])} mod 7] : memref<7xi64>",
        f"affine.yield {new} : i64 }}",
    ]
    out.mix(total)
    out.lines.append("}")


def linalg(out):
    chance = out.chance
    sizes = [chance.randrange(1, 4) for _ in range(chance.randrange(5))]
    dims = ", ".join(f"d{n}" for n in range(len(sizes)))

    def some_axes(many):
        return [(f"d{n}", sizes[n]) for n in chance.sample(range(len(sizes)), many)]

    def buffer(axes):
        dynamic = [chance.random() < 0.4 for _ in axes]
        shape = "".join(
            "?x" if d else f"{size}x"
            for d, (_, size) in zip(dynamic, axes, strict=True)
        )
        given = [
            out.index(size) for d, (_, size) in zip(dynamic, axes, strict=True) if d
        ]
        name = out.value(f"memref.alloca({', '.join(given)}) : memref<{shape}i64>")
        return name, f"memref<{shape}i64>", axes

    def each_element(name, type, axes, visit):
        counters = [out.name() for _ in axes]
        for counter, (_, size) in zip(counters, axes, strict=True):
            low, high, step = out.index(0), out.index(size), out.index(1)
            out.lines.append(f"scf.for {counter} = {low} to {high} step {step} {{")
        visit(f"{name}[{', '.join(counters)}] : {type}")
        out.lines.append("}" * len(axes))

    def fill(place):
        out.mix("%one")
        state = out.value("memref.load %state[] : memref<i64>")
        out.lines.append(f"memref.store {state}, {place}")

    window = [("d0 * 2 + d1", sizes[0] * 2 + sizes[1])] if len(sizes) > 1 else []
    inputs = [buffer(window), buffer(some_axes(len(sizes)))]
    outputs = [buffer(some_axes(chance.randrange(len(sizes) + 1))) for _ in range(2)]
    for each in inputs + outputs:
        each_element(*each, fill)
    operands = [*inputs, ("%one", "i64", []), *outputs]
    maps = [
        f"affine_map<({dims}) -> ({', '.join(e for e, _ in axes)})>"
        for *_, axes in operands
    ]

    def listed(side):
        return f"{', '.join(o[0] for o in side)} : {', '.join(o[1] for o in side)}"

    a, b, c, x, y = names = [out.name() for _ in operands]
    iterators = ", ".join(['"reduction"'] * len(sizes))
    out.lines += [
        f"linalg.generic {{indexing_maps = [{', '.join(maps)}], iterator_types = [{iterators}]}}",
        f"ins({listed(operands[:3])}) outs({listed(outputs)}) {{",
        f"^body({', '.join(f'{name}: i64' for name in names)}):",
    ]
    if sizes:
        c = out.wide(out.value(f"linalg.index {chance.randrange(len(sizes))} : index"))
    first = out.value(
        f"arith.addi {out.value(f'arith.muli {a}, {x} : i64')}, {c} : i64"
    )
    second = out.value(f"arith.subi {b}, {y} : i64")
    out.lines.append(f"linalg.yield {first}, {second} : i64, i64 }}")
    for each in outputs:
        each_element(*each, lambda place: out.mix(out.value(f"memref.load {place}")))


def scf(out, known=("%one",), depth=3):
    """Writes ops that compute an i64 from the `known` ones, and gives it."""
    chance = out.chance
    x = chance.choice(known)
    number = out.value(f"arith.constant {chance.randrange(1, 99)} : i64")
    x = out.value(
        f"arith.{chance.choice(['addi', 'xori', 'muli'])} {x}, {number} : i64"
    )
    out.mix(x)
    if depth == 0:
        return x
    small = out.value(f"arith.remui {x}, {out.value('arith.constant 4 : i64')} : i64")
    index = out.value(f"arith.index_cast {small} : i64 to index")
    odd = out.value(f"arith.trunci {x} : i64 to i1")
    result, a, b = out.name(), out.name(), out.name()

    def block(head, *more, tail="scf.yield {} : i64 }}"):
        out.lines.append(head)
        out.lines.append(tail.format(scf(out, (*known, x, *more), depth - 1)))

    match chance.choice(["if", "then", "for", "while", "switch", "region"]):
        case "if":
            block(f"{result} = scf.if {odd} -> i64 {{")
            block("else {")
        case "then":
            block(f"scf.if {odd} {{", tail="}}")
            result = x
        case "for":
            unsigned = chance.choice(["", "unsigned"])
            low, step = out.index(chance.randrange(-2, 2)), out.index(
                chance.randrange(1, 3)
            )
            head = f"scf.for {unsigned} {a} = {low} to {index} step {step} iter_args({b} = {x})"
            block(f"{result} = {head} -> (i64) {{", b)
        case "while":
            go, left = out.name(), out.name()
            out.lines.append(
                f"{result} = scf.while ({a} = {small}) : (i64) -> i64 {{\n"
                f"{go} = arith.cmpi sge, {a}, %one : i64\nscf.condition({go}) {a} : i64 }}"
            )
            head = f"do {{ ^turn({b}: i64):\n{left} = arith.subi {b}, %one : i64"
            block(head, b, tail=f"scf.yield {left} : i64 }}}}")
        case "switch":
            out.lines.append(f"{result} = scf.index_switch {index} -> i64")
            for case in chance.sample([0, 1, 2, 1 << 20], chance.randrange(4)):
                block(f"case {case} {{")
            block("default {")
        case "region":
            head = f"{result} = scf.execute_region -> i64 {{ cf.cond_br {odd}, ^yes, ^no\n^yes:"
            block(head, tail="scf.yield {} : i64")
            block("^no:")
    out.mix(result)
    return result
