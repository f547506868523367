import sys

import pytest
from helpers import execute

from pathcoder.text import breaks as br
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


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        (" ", br.NOTHING),
        ("-", br.HYPHEN),
        ("\u2019", br.HYPHEN),
        (" / ", br.SLASH),
        (" - ", br.DASH),
        (" \u2022 ", br.DASH),
        (", ", br.COMMA),
        (",. ", br.COMMA),
        (" (", br.OPEN),
        ("), ", br.CLOSE),
        ("; ", br.SEMICOLON),
        ("). ", br.STOP),
        ("? ", br.QUESTION),
        (", ?", br.COMMA | br.QUERY),
        (":. ", br.COLON),
        (" ..... ", br.COLON),
        (" (-), ", br.MINUS),
        ("\n[ ] ", br.EMPTY_BOX | br.LINE),
        ("\r\n- ", br.DASH | br.LINE),
        (".\r\n \r\n", br.STOP | br.LINE | br.BLANK_LINE),
        ("\r\r", br.LINE | br.BLANK_LINE),
        (" X", br.CAPITAL),
    ],
)
def test_breaks(gap, expected):
    for last in ("", "\xe9"):
        scanned = Tokenizer().scan(["x;", f"Size 2.5{gap}b{last}"])
        assert scanned.breaks.tolist() == [br.NOTHING, br.CAPITAL, br.NOTHING, expected]


def test_a_job_is_read_without_numba():
    execute(sys.executable, "-c", "import sys, pathcoder.study.job; assert 'numba' not in sys.modules")
