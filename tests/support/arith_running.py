"""Runs functions of arith ops with mlir-runner."""

import subprocess

from regraft.runtime import print_ir
from tests.support import arith_model as model
from tests.support.arith_programs import literal


def functions(module):
    return list(module.regions[0].blocks[0].ops)


def calls(function, arguments):
    """Ops that call the function, and print the bits of each result on a line."""
    type = function.get_attr("function_type").value
    lines, results = [], [f"%r{index}" for index in range(len(type.results))]
    for index, (value, t) in enumerate(zip(arguments, type.inputs, strict=True)):
        typed = "" if str(t) == "i1" else f" : {t}"
        lines.append(f"%a{index} = arith.constant {literal(value, str(t))}{typed}")
    lines.append(
        f"{', '.join(results)} = func.call @{function.get_attr('sym_name').value}"
        f"({', '.join(f'%a{index}' for index in range(len(arguments)))}) : {type}"
    )
    for value, t in zip(results, map(str, type.results), strict=True):
        if t in model.FORMATS:
            lines.append(f"{value}b = arith.bitcast {value} : {t} to i{t[1:]}")
            value, t = f"{value}b", f"i{t[1:]}"
        if t != "index":
            lines.append(f"{value}i = arith.index_castui {value} : {t} to index")
            value += "i"
        lines.append(f"vector.print {value} : index")
    return "scf.execute_region {\n" + "\n".join(lines) + "\nscf.yield\n}\n"


def run_natively(llvm, module, main):
    text = "\n".join(map(print_ir, functions(module)))
    passes = ["-arith-expand", "-convert-scf-to-cf", "-convert-to-llvm"]
    lowered = llvm.opt(f"{text}\nfunc.func @main() {{\n{main}return\n}}", *passes)
    library = llvm.prefix / "lib" / "libmlir_c_runner_utils.so"
    command = [llvm.tool("mlir-runner"), "-entry-point-result=void"]
    command.append(f"-shared-libs={library}")
    printed = subprocess.check_output(command, input=lowered, text=True, timeout=60)
    return [int(line) for line in printed.split()]
