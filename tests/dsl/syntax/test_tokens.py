from regraft.dsl.syntax.tokens import tokenize


def test_tokens_cover_all_but_white_space():
    text = '#include "a//b" // note\nt.0.1 -> 1.5e-3 [{ "x }] [1] @ "open\nend'
    tokens = tokenize(text)
    assert [(token.kind, token.text) for token in tokens] == [
        ("directive", "#include"),
        ("string", '"a//b"'),
        ("comment", "// note"),
        ("word", "t"),
        ("sign", "."),
        ("number", "0"),
        ("sign", "."),
        ("number", "1"),
        ("sign", "->"),
        ("number", "1.5e-3"),
        ("code", '[{ "x }]'),
        ("sign", "["),
        ("number", "1"),
        ("sign", "]"),
        ("invalid", "@"),
        ("invalid", '"open'),
        ("word", "end"),
    ]
    assert all(text[token.start : token.end] == token.text for token in tokens)
