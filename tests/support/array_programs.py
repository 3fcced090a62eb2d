"""Random programs in the language of examples/tensor_language, and what they should print."""

import math

HEADER = "!T = tensor<*xf64>\n"
ELEMENTWISE = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}


def integers(numbers):
    return f"array<i64: {', '.join(map(str, numbers))}>" if numbers else "array<i64>"


def nested(flat, shape):
    if not shape:
        return flat[0]
    step = len(flat) // shape[0]
    return [nested(flat[i : i + step], shape[1:]) for i in range(0, len(flat), step)]


class Program:
    """Builds `main` step by step. Some steps call a function that other shapes share.

    `numpy` computes the results. It is NumPy or `plain_arrays`.
    """

    def __init__(self, chance, numpy):
        self.chance = chance
        self.numpy = numpy
        self.lines = []
        self.functions = {}
        self.arrays = {}
        self.printed = []

    def text(self):
        main = "\n".join(["func.func @main() {", *self.lines, "return\n}\n"])
        return HEADER + "".join(text for _, text in self.functions.values()) + main

    def build(self, op, operands, attributes, array):
        name = f"%v{len(self.arrays)}"
        head = f'"arr.{op}"'
        signature = f"({', '.join(['!T'] * len(operands))}) -> !T"
        if self.chance.random() < 0.4:
            head, attributes = f"call {self.function(head, operands, attributes)}", ""
        self.lines.append(
            f"{name} = {head}({', '.join(operands)}) {attributes} : {signature}"
        )
        self.arrays[name] = array
        return name

    def function(self, head, operands, attributes):
        """The name of a function that runs the op, by calling another."""
        if (head, attributes) not in self.functions:
            name = f"@f{len(self.functions)}"
            names = ["%a", "%b"][: len(operands)]
            takes = f"({', '.join(f'{n}: !T' for n in names)}) -> !T"
            passes = f"({', '.join(names)})"
            end = f": ({', '.join(['!T'] * len(names))}) -> !T\nreturn %r : !T }}\n"
            text = (
                f"func.func private {name}{takes} {{ %r = call {name}_op{passes} {end}"
            )
            text += f"func.func private {name}_op{takes} {{ %r = {head}{passes} {attributes} {end}"
            self.functions[head, attributes] = name, text
        return self.functions[head, attributes][0]

    def constant(self, shape):
        numbers = [0.5, 1.0, 1.0, 1.25, 2.0, 3.0]
        if self.chance.random() < 0.3:
            value = self.chance.choice(numbers)
            flat = [value] * math.prod(shape)
        else:
            flat = self.chance.choices(numbers, k=math.prod(shape))
            value = nested(flat, shape)
        array = self.numpy.reshape(self.numpy.array(flat), shape)
        sizes = "".join(f"{n}x" for n in shape)
        attributes = f"{{value = dense<{value}> : tensor<{sizes}f64>}}"
        return self.build("constant", [], attributes, array)

    def sizes(self, rank):
        return [self.chance.randint(1, 4) for _ in range(rank)]

    def broadcasting(self, shape, most):
        """A shape of at most `most` axes that broadcasts with `shape`."""
        own = self.sizes(self.chance.randint(0, most))
        for i in range(1, min(len(own), len(shape)) + 1):
            if shape[-i] != 1:
                own[-i] = self.chance.choice([1, shape[-i], shape[-i]])
        return own

    def of_shape(self, shape):
        fitting = [n for n, a in self.arrays.items() if list(a.shape) == shape]
        return self.chance.choice([*fitting, None]) or self.constant(shape)

    def elementwise(self, x, array):
        op = self.chance.choice(list(ELEMENTWISE))
        shape = self.broadcasting(array.shape, 4)
        # No constant holds a zero.
        pair = [x, self.constant(shape) if op == "div" else self.of_shape(shape)]
        if op != "div":
            self.chance.shuffle(pair)
        function = getattr(self.numpy, ELEMENTWISE[op])
        return self.build(op, pair, "", function(*map(self.arrays.get, pair)))

    def transpose(self, x, array):
        order = self.chance.sample(range(len(array.shape)), len(array.shape))
        attributes = f"{{order = {integers(order)}}}"
        return self.build(
            "transpose", [x], attributes, self.numpy.transpose(array, order)
        )

    def reshape(self, x, array):
        sizes, left = [], math.prod(array.shape)
        for _ in range(self.chance.randint(0, 3)):
            sizes.append(self.chance.choice([n for n in range(1, 9) if left % n == 0]))
            left //= sizes[-1]
        if left > 1 or self.chance.random() < 0.5:
            sizes.append(self.chance.choice([left, -1]))
        self.chance.shuffle(sizes)
        attributes = f"{{sizes = {integers(sizes)}}}"
        return self.build("reshape", [x], attributes, self.numpy.reshape(array, sizes))

    def matmul(self, x, array):
        if len(array.shape) < 2:
            return x
        batch = self.broadcasting(array.shape[:-2], 2)
        y = self.of_shape([*batch, array.shape[-1], *self.sizes(1)])
        return self.build(
            "matmul", [x, y], "", self.numpy.matmul(array, self.arrays[y])
        )

    def sum(self, x, array):
        if len(array.shape) == 0:
            return x
        axis = self.chance.randrange(len(array.shape))
        return self.build("sum", [x], f"{{axis = {axis}}}", self.numpy.sum(array, axis))

    def chain(self, rank, length):
        """Prints the end of a chain of ops, and some arrays on the way."""
        x = self.of_shape(self.sizes(rank))
        steps = [self.elementwise, self.transpose, self.reshape, self.matmul, self.sum]
        for left in reversed(range(length)):
            x = self.chance.choice(steps)(x, self.arrays[x])
            if left == 0 or self.chance.random() < 0.3:
                self.lines.append(f'"arr.print"({x}) : (!T) -> ()')
                flat, shape = list(self.arrays[x].flat), self.arrays[x].shape
                row = shape[-1] if shape else 1
                self.printed += nested(flat, [len(flat) // row, row])
