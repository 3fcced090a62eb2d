"""xdsl-opt with the dialect and its pass: python poly_opt.py -p simplify-poly input.mlir"""

from pathlib import Path

from poly import Poly
from xdsl.xdsl_opt_main import xDSLOptMain

from regraft.codegen import load_rules
from regraft.runtime import module_pass

RULES = load_rules(Path(__file__).with_name("rules.pdll"))
SimplifyPoly = module_pass(RULES, name="simplify-poly")


class PolyOpt(xDSLOptMain):
    def register_all_dialects(self):
        super().register_all_dialects()
        self.ctx.register_dialect(Poly.name, lambda: Poly)

    def register_all_passes(self):
        super().register_all_passes()
        self.register_pass(SimplifyPoly.name, lambda: SimplifyPoly)


if __name__ == "__main__":
    PolyOpt().run()
