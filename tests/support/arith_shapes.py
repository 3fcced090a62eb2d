"""The expressions that random arith programs are made of.

`x`, `y`, `z` and `b` are values, `c` is a fresh constant, `k` is one that repeats, `p` is
a power of two and `s` a shift count. `{a,b}` stands for each choice, and for the same one
wherever it repeats. A suffix such as `_nsw` forces a flag.
"""

import re

from tests.support.arith_model import FLOAT_OPS, INTEGER_OPS

_SETS = {
    "INTEGER": INTEGER_OPS,
    "FLOAT": FLOAT_OPS,
    "LATTICE": ["andi", "ori", "minsi", "maxsi", "minui", "maxui"],
    "EXTENDED": ["addui_extended", "mulsi_extended", "mului_extended"],
    "CAST": [
        "extsi",
        "extui",
        "trunci",
        "index_cast",
        "index_castui",
        "bitcast",
        "extf",
        "truncf",
        "sitofp",
        "uitofp",
        "fptosi",
        "fptoui",
    ],
}

_SINGLE = """
INTEGER(x, y); INTEGER(x, c); FLOAT(x, y); FLOAT(x, c); {subi,subf}(c, x); CAST(x)
{cmpi,cmpf}(x, y); {cmpi,cmpf}(x, c); select(b, x, y); negf(x); EXTENDED(x, y)
"""

_FOLDABLE = """
INTEGER(c, c); INTEGER(x, {0,1,-1,x}); INTEGER(0, x); {shli,shrsi,shrui}(c, s)
shrsi(-1, x); {minsi,maxsi}(x, c); EXTENDED(c, c); EXTENDED(x, {0,1}); CAST(c)

subi(addi(x, y), {y,addi(x;z)}); {addi,subi}(subi(x, y), y); xori(xori(x, y), y)
subi(x, {addi,subi}(x, y)); subi(subi(x, y), x); {addi,subi}(x, subi(0, y))
subi(0, subi(x, y)); muli(subi(0, x), {c,subi(0;y)}); addi(xori(x, -1), c)
{addi,muli,divui,xori}({addi,muli,divui,xori}(x, c), c); divui(divui(x, 3), 5)
addi(subi(c, x), c); subi(c, addi(x, c)); subi(c, subi(c, x))
muli(shli(x, s), c); shli(muli(x, 3), s); {divsi,divui}(muli{_nsw,_nuw}(x, y), y)
muli({divsi,divui}_exact(x, y), y); {remsi,remui}({remsi,remui}(x, y), y)
{muli,divui,divsi,divsi_exact,floordivsi,remui}(x, p); muli_{nsw,nuw}(x, 128)
addi_{nsw,nuw}(addi_{nsw,nuw}(x, c), c); subi_{nsw,nuw}(x, c)
{addi,subi}(muli(x, y), muli(x, z)); {ori,xori}(andi(x, y), andi(x, z))
andi(ori(x, y), ori(x, z))

LATTICE(LATTICE(x, y), y); LATTICE(LATTICE(x, c), c); andi(x, ori(x, y))
ori(x, andi(x, y)); min{si,ui}(x, max{si,ui}(x, y)); max{si,ui}(x, min{si,ui}(x, y))
{andi,ori,addi}(x, xori(x, -1)); {andi,ori}(xori(x, -1), xori(y, -1))
ori(andi(x, y), xori(x, y)); {addi,subi,xori}(ori(x, y), andi(x, y))
{shli,shrsi,shrui}({shli,shrsi,shrui}(x, s), s); shr{si,ui}(shli{_nsw,_nuw}(x, y), y)
shr{si,ui}(shli(x, k), k); shli(shr{si,ui}(x, k), k); shli(shr{si,ui}_exact(x, y), y)

cmpi(c, {c,x}); cmpi(x, {x,0,-1}); xori({cmpi,cmpf}(x, y), -1); cmpi_eq(addi(x, c), c)
cmpi_eq({subi,xori}(x, y), 0); cmpi(ext{si,ui}(x), ext{si,ui}(y))
cmpi_eq(ext{si,ui}(x), 0); cmpi_eq(cmpi(x, y), c)
select(c, x, y); select(b, x, x); select(b, {1,-1}, 0); select(b, 0, 1)
select(select(b, {1;0,0;1}), x, y); select(xori(b, -1), x, y)
select(b, select(b, x, y), z); select(b, x, select(b, y, z))
select(cmpi(x, y), {x;y,y;x}); select(cmpi_eq(x, y), {x;y,y;x})

{extsi,extui,trunci,index_cast,index_castui,sitofp,uitofp}(ext{si,ui}(x))
{trunci,index_cast,index_castui,bitcast,extf}({trunci,index_cast,index_castui,bitcast,extf}(x))
{andi,ori,xori}(ext{si,ui}(x), ext{si,ui}(y)); ext{si,ui}(trunci{_nsw,_nuw}(x))
{extf,truncf}(truncf(x)); truncf(extf(x))

FLOAT(c, c); FLOAT(x, {x,nan}); {addf,subf,mulf,divf}(x, {0.0,-0.0,1.0,-1.0,2.0,0.25})
{minimumf,maximumf}(x, {inf,-inf}); subf({0.0,-0.0}, x); negf({c,negf(x)})
subf_nnan(x, x); mulf_nnan_nsz(x, 0.0); {addf,subf}(x, negf(y))
{mulf,divf}(negf(x), negf(y)); cmpf(c, c); cmpf(x, {x,nan}); cmpf(x, y)
"""


def _expand(text):
    for name, ops in _SETS.items():
        text = text.replace(name, "{" + ",".join(ops) + "}")
    pending, shapes = re.split(r"; |\n+", text.strip()), []
    for shape in pending:
        if found := re.search(r"\{([^}]*)\}", shape):
            pending += [shape.replace(found[0], one) for one in found[1].split(",")]
        else:
            # Inside braces, `;` stands for a comma.
            shapes.append(shape.replace(";", ", "))
    return shapes


SINGLE_OPS = _expand(_SINGLE)
FOLDABLE = _expand(_FOLDABLE)
