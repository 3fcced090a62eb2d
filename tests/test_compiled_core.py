"""What compiled code could get wrong. `make test-compiled` runs these on that build.

Most begin with an ordinary call, so that the compiled code has an answer cached.
"""

import ast
import copy
import gc
import pickle
import signal
import sys
import threading
import weakref
from importlib import import_module

import pytest

from regraft.runtime import (
    Block,
    IntegerType,
    Operation,
    Rewriter,
    Value,
    parse_ir,
    print_ir,
)


def chain(length):
    lines = ['%0 = "t.a"() : () -> i32\n']
    lines += [f'%{n + 1} = "t.b"(%{n}) : (i32) -> i32\n' for n in range(length)]
    return "".join(lines)


def test_the_version_says_which_build_runs(workspace):
    core = import_module("regraft.runtime.ir.core")
    build = "plain Python" if core.__file__.endswith(".py") else "compiled"
    status, out, _ = workspace.regraft("--version")
    assert status == 0
    assert out.startswith("regraft 0.")
    assert out.endswith(f" ({build})\n")


def reads_before_assigning(source):
    """The lines at which a variable may change while an expression holds its value."""
    lines = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Nonlocal):
            lines.add(node.lineno)
        # `and`, `or` and `if` are done with one operand before they begin the next.
        elif isinstance(node, ast.expr | ast.AugAssign) and not isinstance(
            node, ast.BoolOp | ast.IfExp | ast.NamedExpr
        ):
            read = set()
            for operand in ast.iter_child_nodes(node):
                parts = [*ast.walk(operand)]
                if read & {p.target.id for p in parts if isinstance(p, ast.NamedExpr)}:
                    lines.add(node.lineno)
                read |= {p.id for p in parts if isinstance(p, ast.Name)}
    return sorted(lines)


def test_no_compiled_expression_changes_a_variable_that_it_has_read(checkout):
    """Cython would use the new value for both sides of `a == (a := f())`."""
    assert reads_before_assigning("(a := f(a)) == b\na == (a := f())") == [2]
    [names] = [
        ast.literal_eval(node.value)
        for node in ast.parse((checkout / "setup.py").read_text()).body
        if isinstance(node, ast.Assign) and node.targets[0].id == "COMPILED"
    ]
    for name in names:
        path = checkout / "runtime" / f"{name.replace('.', '/')}.py"
        assert reads_before_assigning(path.read_text()) == [], path


def test_a_deleted_field_is_an_error():
    op = Operation("t.a")
    assert op.dialect == "t"
    del op.name
    with pytest.raises(AttributeError, match="name"):
        _ = op.dialect


def test_a_class_may_change_after_its_fields_were_used():
    class Op(Operation):
        __slots__ = ()

    op, block = Op("t.a"), Block()
    block.append(op)
    op.unlink()
    assert op.dialect == "t"

    Op.name = property(lambda _: "other.a")
    assert op.dialect == "other"
    written = []
    Op.__setattr__ = lambda _, name, value: written.append(name)
    block.append(op)
    assert written == ["parent", "prev", "next", "order"]


def test_a_subclass_sees_each_read():
    read = []

    class Op(Operation):
        __slots__ = ()

        def __getattribute__(self, name):
            read.append(name)
            return super().__getattribute__(name)

    op = Op("t.a")
    read.clear()
    assert [Operation("t.a").dialect, op.dialect, op.dialect] == ["t"] * 3
    assert read == ["dialect", "name"] * 2


def test_a_method_may_be_replaced_in_a_class_or_an_instance():
    class Slotted(Block):
        __slots__ = ()

    class Open(Block):
        pass

    slotted, opened, seen = Slotted(), Open(), []
    slotted.append(Operation("t.a"))
    Slotted.insert = lambda _, op, before: seen.append(op.name)
    slotted.append(Operation("t.b"))
    opened.append(Operation("t.c"))
    opened.insert = lambda op, before: seen.append(op.name)
    opened.append(Operation("t.d"))
    assert seen == ["t.b", "t.d"]


def test_a_rewriter_calls_the_methods_of_its_subclass():
    class Noting(Rewriter):
        def check_erasable(self, op, ignoring=()):
            self.checked = op

    first, second = parse_ir('"t.a"() : () -> ()\n' * 2).walk()[1:]
    Rewriter().erase(first)
    rewriter = Noting()
    rewriter.erase(second)
    assert rewriter.checked is second
    assert weakref.ref(rewriter)() is rewriter


def test_objects_and_functions_can_be_copied_and_pickled():
    value = Value(IntegerType(32), None, 3)
    assert copy.copy(value).index == 3
    assert pickle.loads(pickle.dumps(Operation("t.a"))).name == "t.a"
    assert pickle.loads(pickle.dumps(Operation.walk)) is Operation.walk


def test_a_long_chain_is_freed_without_recursion():
    class Marker:
        pass

    marker = Marker()
    alive, last = weakref.ref(marker), Operation("t.a", location=marker)
    for _ in range(100_000):
        op = Operation("t.a")
        op.prev, last = last, op
    del marker, op, last
    gc.collect()
    assert alive() is None


def test_a_signal_ends_a_long_loop():
    def interrupt_midway(*_):
        # An op takes more than five blocks of memory, so this is well inside the loop.
        if 50_000 < sys.getallocatedblocks() - blocks < 500_000:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    text = chain(100_000)
    gc.collect()
    blocks = sys.getallocatedblocks()
    before = signal.signal(signal.SIGVTALRM, interrupt_midway)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
        with pytest.raises(KeyboardInterrupt):
            parse_ir(text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_threads_read_and_print_side_by_side():
    text, printed = chain(10_000), []
    threads = [
        threading.Thread(target=lambda: printed.append(print_ir(parse_ir(text))))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert printed == [print_ir(parse_ir(text))] * 3
