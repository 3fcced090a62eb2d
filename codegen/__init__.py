"""From rule files to Python modules, and to rule sets that are ready to apply.

Importing this is cheap: the compiler is loaded when there is something to compile.
"""

from regraft.codegen.compiling import RuleWarning, compile_file, compile_text
from regraft.codegen.loading import load_rules, parse_rules

__all__ = ["RuleWarning", "compile_file", "compile_text", "load_rules", "parse_rules"]
