import pytest

from pathcoder.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("M-8140/3, pT2 N1; del(5q)", "m 8140 3 pt2 n1 del 5q"),
        ("Size: 2.5cm.Margins 1. clear", "size 2.5cm margins 1 clear"),
        ("\ufb01bro\u00adsarcoma, caf\u00e9 cafe\u0301", "fibrosarcoma café café"),
        ("___ ... \n", ""),
    ],
)
def test_tokens(text, tokens):
    assert Tokenizer()(text) == tokens.split()
