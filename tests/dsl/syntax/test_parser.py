"""What sound text parses to."""

import re
import subprocess
import tomllib
from dataclasses import fields

import pytest

from regraft.dsl.syntax import tree
from regraft.dsl.syntax.parser import parse_expression, parse_file
from regraft.dsl.syntax.tokens import words
from regraft.runtime.support.diagnostics import Source


def show(node):
    """A tree on one line, without its spans and the empty fields at a node's end."""
    if isinstance(node, tree.Name):
        return node.text
    if isinstance(node, tree.Scalar):
        return repr(node.value)
    if isinstance(node, tree.Code):
        return f"{node.language}<{node.span.text}>"
    if isinstance(node, tuple):
        return f"[{' '.join(map(show, node))}]"
    if not isinstance(node, tree.Node):
        return "_" if node is None else str(node)
    parts = [show(getattr(node, field.name)) for field in fields(node)[1:]]
    while parts and parts[-1] in ("_", "[]", "", "False", "present"):
        parts.pop()
    if isinstance(node, tree.Constraint) and len(parts) == 1:
        return parts[0]
    return f"{type(node).__name__}({' '.join(parts)})"


def declarations(text):
    file, errors = parse_file(Source(text))
    assert [str(error) for error in errors] == []
    return file.declarations


def statements(text):
    return declarations(f"Pattern {{ {text} }}")[0].body.statements


def nodes(node):
    if isinstance(node, tree.Node):
        yield node
        for field in fields(node)[1:]:
            yield from nodes(getattr(node, field.name))
    elif isinstance(node, tuple):
        for item in node:
            yield from nodes(item)


EXPRESSIONS = {
    "a + b * c - d": "Binary(- Binary(+ a Binary(* b c)) d)",
    "a | b ^ c & d << 1": "Binary(| a Binary(^ b Binary(& c Binary(<< d 1))))",
    "-a * ~b.c": "Binary(* Unary(- a) Unary(~ Member(b c)))",
    "a<-1": "Comparison([<] [a Unary(- 1)])",
    "a < b <= c >> 1": "Comparison([< <=] [a b Binary(>> c 1)])",
    "not a == b and c": "Logical(and [Unary(not Comparison([==] [a b])) c])",
    "a or b and c or not not d": "Logical(or [a Logical(and [b c]) Unary(not Unary(not d))])",
    "a if b else c if d else e": "Conditional(a b Conditional(c d e))",
    "android or order": "Logical(or [android order])",
    "[0x1F, 0b101, 010, 1.5, 2e3, 1.0E-2, 0x1e+1,]": (
        "ListExpr([31 5 10 1.5 2000.0 0.01 Binary(+ 30 1)])"
    ),
    r'"a\41\n\t\\\"\C3\A9é//"': repr('aA\n\t\\"éé//'),
    "t.0.1": "Member(Member(t 0) 1)",
    "t.let": "Member(t let)",
    "[1, 2][0]": "Index(ListExpr([1 2]) 0)",
    "xs[i:j]": "Slice(xs i j)",
    "xs[1 + i:len(xs)]": "Slice(xs Binary(+ 1 i) Call(len [xs]))",
    "xs[:-1][i:][:]": "Slice(Slice(Slice(xs _ Unary(- 1)) i))",
    "[f(x) for x in xs]": "Comprehension(Call(f [x]) [ForClause(x xs)])",
    "[a if b else c for x in xs if x > 1]": (
        "Comprehension(Conditional(a b c) [ForClause(x xs Comparison([>] [x 1]))])"
    ),
    "()": "TupleExpr()",
    "(a == b)": "TupleExpr([Comparison([==] [a b])] [_])",
    "(op = a, b)": "TupleExpr([a b] [op _])",
    "f(op, attr, type.0)": "Call(f [op attr Member(type 0)])",
    'attr<"1 : i8">': "MlirLiteral(attr 1 : i8)",
    "type<[{i8}]>": "MlirLiteral(type i8)",
    "constant<arith>(e)": "Call(constant [e] arith)",
    "constant < limit": "Comparison([<] [constant limit])",
    "op<>": "OpExpr()",
    "op<a.b>.0": "Member(OpExpr([a.b]) 0)",
    "op<op.let.c | a . b | Row>": "OpExpr([op.let.c a.b Row])",
    "op<a.b>(x) regions(r) successors(s)->(t)": "OpExpr([a.b] [x] [] [r] [s] [t])",
    'op<> {let, not, "a b" = v, not c, d?=e}': (
        "OpExpr([] _ [AttributeEntry(let) AttributeEntry(not) AttributeEntry(a b v)"
        " AttributeEntry(c _ absent) AttributeEntry(d e optional)])"
    ),
    "x: [Op<a.b | a.c>, F]": "Declare(x [Constraint(Op _ [a.b a.c]) F])",
    "x: Value<t: Type>": "Declare(x [Constraint(Value Declare(t [Type]))])",
    'x: Value<type<"i1">>': "Declare(x [Constraint(Value MlirLiteral(type i1))])",
    "Constraint(v: Op) {}(x)": "Call(Helper(Constraint _ [Parameter(v Op)] _ Body()) [x])",
}

STATEMENTS = {
    "let x: Value<t>= y;": "Let(x [Constraint(Value t)] y)",
    "let x: [Constraint() => v, Op];": (
        "Let(x [Helper(Constraint _ [] _ Body([Evaluate(v)] True)) Op])"
    ),
    "Rewrite R() [{ a }];;": "Evaluate(Helper(Rewrite R [] _ c++< a >))",
    "Rewrite R() python [{ a }];": "Evaluate(Helper(Rewrite R [] _ python< a >))",
    "Rewrite() => erase x;": "Evaluate(Helper(Rewrite _ [] _ Body([Erase(x)] True)))",
    "replace op<> {x} with (a, b);": (
        "Replace(OpExpr([] _ [AttributeEntry(x)]) TupleExpr([a b] [_ _]))"
    ),
    "rewrite r with { erase r; };": "Rewrite(r [Erase(r)])",
    "return x;": "Return(x)",
    "not F(x);": "Evaluate(Unary(not Call(F [x])))",
    "where (a) and b;": "Where(Logical(and [TupleExpr([a] [_]) b]))",
    "where(a > b);": "Where(TupleExpr([Comparison([>] [a b])] [_]))",
    "where (ok);": "Where(TupleExpr([ok] [_]))",
    "where is_pow2(n);": "Where(Call(is_pow2 [n]))",
    "f(x) is op<a.b>;": "Is(Call(f [x]) OpExpr([a.b]))",
    "op<a.b> in body;": "In(OpExpr([a.b]) body)",
    "fold op<> {x} to y;": "FoldTo(OpExpr([] _ [AttributeEntry(x)]) y)",
    "fold r to x with { unset r {a, b}; };": "FoldTo(r x [Unset(r [a b])])",
    "set op(a, b) {k = v};": "Set(op [a b] [AttributeEntry(k v)])",
    "set (f(x)) {k};": "Set(TupleExpr([Call(f [x])] [_]) _ [AttributeEntry(k)])",
    "set (r)(a);": "Set(TupleExpr([r] [_]) [a])",
    "move (a) after b;": "Move(TupleExpr([a] [_]) after b)",
    "move before before after;": "Move(before before after)",
    "inline body before r with xs;": "Inline(body r xs)",
    "set;": "Evaluate(set)",
    "where: Value;": "Evaluate(Declare(where [Value]))",
    "fold.0;": "Evaluate(Member(fold 0))",
    "move is op<>;": "Is(move OpExpr())",
}

DECLARATIONS = {
    '#include "a.pdll"': "Include(a.pdll)",
    "import dialect arith;": "ImportDialect(arith)",
    'import dialect "a.b:C";': "ImportDialect(a.b:C True)",
    "Fold with benefit(2), recursion {}": (
        "Rule(Fold _ [Option(benefit [2]) Option(recursion)] Body())"
    ),
    "Pattern Fold => erase x;": "Rule(Pattern Fold [] Body([Erase(x)] True))",
    "Constraint F() -> (a: Op, Type);": (
        "Helper(Constraint F [] [Parameter(a Op) Parameter(_ Type)])"
    ),
    'Rewrite F() "code";': "Helper(Rewrite F [] _ c++<code>)",
    "Rewrite F() -> python [{a}];": "Helper(Rewrite F [] [Parameter(_ python)] c++<a>)",
    "Rewrite F() python [{ return [{1}] }];": (
        "Helper(Rewrite F [] _ python< return [{1}] >)"
    ),
    "Rewrite F() python [{\n  a = [{1}] // 2\n  }];": (
        "Helper(Rewrite F [] _ python<\n  a = [{1}] // 2\n  >)"
    ),
    "Function F() -> List<List<Int>>=> x;": (
        "Helper(Function F [] [Parameter(_ Constraint(List _ [] Constraint(List _ [] Int)))]"
        " Body([Evaluate(x)] True))"
    ),
    "Op a.b(x?: Value) {k: Attr = v} regions(r) successors(s) -> (t: Type) with pure;": (
        "OpDeclaration(a.b [Field(x True Value)] [Field(k False Attr v)] [Field(r)]"
        " [Field(s)] [Field(t False Type)] [Option(pure)])"
    ),
    "for (A, B) in [(a.x, b.x),] { use G; }": "Table([A B] [[a.x b.x]] [Use(G)])",
    "for A in [a.x, a.y] {}": "Table([A] [[a.x] [a.y]])",
    "Rules G { Rules H {} use H; }": "Group(G [Group(H) Use(H)])",
}


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expression(text):
    expression = parse_expression(Source(f" {text} // comment"))
    assert show(expression) == EXPRESSIONS[text]
    assert expression.span.text == text


@pytest.mark.parametrize("text", STATEMENTS)
def test_statement(text):
    [statement] = statements(text)
    assert show(statement) == STATEMENTS[text]
    assert statement.span.text == text[:-1]


@pytest.mark.parametrize("text", DECLARATIONS)
def test_declaration(text):
    [declaration] = declarations(text)
    assert show(declaration) == DECLARATIONS[text]
    assert declaration.span.text == text


def test_recovery_keeps_every_sound_declaration_as_it_is():
    lines = [
        *DECLARATIONS,
        *(f"Pattern {{ {text} }}" for text in STATEMENTS),
        *(f"Rules G {{ Pattern => erase {text}; }}" for text in EXPRESSIONS),
        "Constraint F(x: Constraint(v: Op) {}) -> Constraint(v: Op) {} => x;",
        "Pattern { let Fold = op<Op.Pattern> {Pattern}; replace Fold with use; }",
    ]
    text = "\n".join(lines)
    file, errors = parse_file(Source(f"{text}\nPattern {{ let; }}"))
    assert [error.message for error in errors] == ["expected a name, found ';'"]
    assert show(file.declarations) == show(declarations(text))


@pytest.mark.parametrize(
    "word",
    sorted(
        words(
            "where set unset move inline fold constant regions successors for in is and or "
            "if else use python to before Fold Function Rules Materializer List"
        )
    ),
)
def test_new_words_are_free_names(word):
    found = statements(
        f"let {word}: {word}; {word}(x); {word}(); {word}(a, b).0; replace {word} with {word};"
    )
    assert list(map(show, found)) == [
        f"Let({word} [{word}])",
        f"Evaluate(Call({word} [x]))",
        f"Evaluate(Call({word}))",
        f"Evaluate(Member(Call({word} [a b]) 0))",
        f"Replace({word} {word})",
    ]


def test_a_helper_named_where_is_called():
    _, rule = declarations("Constraint where(v: Value); Pattern { where (F(x)); }")
    assert show(rule.body.statements) == "[Evaluate(Call(where [Call(F [x])]))]"


def test_an_empty_list_differs_from_none():
    written, omitted = parse_expression(Source("(op<>() -> (), op<>)")).elements
    assert (written.operands, written.results) == ((), ())
    assert (omitted.operands, omitted.results) == (None, None)


def test_spans_are_exact_across_comments_and_split_signs():
    [statement] = statements('let  x : Value< // é\n t: Attr<u>>= f( "é" ).0 ;')
    assert [node.span.text for node in nodes(statement)][1:] == [
        "x",
        "Value< // é\n t: Attr<u>>",
        "Value",
        "t: Attr<u>",
        "t",
        "Attr<u>",
        "Attr",
        "u",
        'f( "é" ).0',
        'f( "é" )',
        "f",
        '"é"',
        "0",
    ]


def test_docs_are_the_comments_directly_above():
    found = declarations(
        "/// One.\n///\n///   Two.\nPattern {} /// Trailing.\nPattern {}\n"
        "/// Far.\n\nPattern {}\n// Plain.\nPattern {}\n"
        "/// Group.\nRules G {\n  /// Inner.\n  Op a.b;\n}"
    )
    assert [each.doc for each in found] == ["One.\n\n  Two.", "", "", "", "Group."]
    assert found[-1].declarations[0].doc == "Inner."


@pytest.mark.parametrize("text", ["", " \n", "// only this", "\ufeff"])
def test_empty_file(text):
    assert declarations(text) == ()


def test_bom_crlf_and_tabs_change_nothing():
    clean = "/// Doc.\nPattern {\n erase x;\n}\n"
    messy = "\ufeff" + clean.replace("\n", "\r\n").replace(" e", "\te").rstrip()
    assert show(declarations(messy)) == show(declarations(clean))


def test_all_that_mlir_pdll_parses(shared, llvm):
    accepted = 0
    for path in sorted((shared / "corpus/pdll").rglob("*.pdll")):
        command = [llvm.tool("mlir-pdll"), "-I", path.parent, "-I", llvm.include]
        for chunk in re.split(r"(?m)^// -----$", path.read_text()):
            if parse_file(Source(chunk))[1]:
                run = subprocess.run(command, input=chunk.encode(), capture_output=True)
                assert run.returncode != 0, chunk
            else:
                accepted += 1
    assert accepted > 100


@pytest.mark.parametrize("folder", ["greedy", "language"])
def test_rules_of_the_acceptance_cases(shared, folder):
    texts = [
        text
        for path in sorted((shared / "cases" / folder).glob("*.toml"))
        for name, text in tomllib.loads(path.read_text())["files"].items()
        if name.endswith(".pdll")
    ]
    assert texts
    assert all(declarations(text) for text in texts)
