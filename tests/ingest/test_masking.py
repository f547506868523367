import pytest

from pathcoder.ingest.masking import mask_codes


@pytest.mark.parametrize(
    "code",
    [
        "8500/3",
        "8500 / 3",
        "M8500/3",
        "M-8500/32",
        "m 85003",
        "85003",
        "8500.3",
        "8500",
        "C50.9",
        "c509",
        "C 50.9",
        "C50",
    ],
)
def test_codes_are_deleted(code):
    assert mask_codes(f"Ductal carcinoma, ICD-O-3: {code}. Left breast").split() == [
        *["Ductal", "carcinoma,", "ICD-O-3:", ".", "Left", "breast"]
    ]


def test_codes_that_touch_are_deleted():
    assert mask_codes("ICD-O-3-8140/3,C18.7;(8480/3-C20.9)") == "ICD-O-3- , ;( - )"
    assert mask_codes("C50.9-8500") == " - "


@pytest.mark.parametrize(
    "text",
    [
        "S19-8500",
        "8500 g",
        "9000 cGy",
        "CD20, CK903",
        "blocks C10-C12",
        "C5-C6",
        "pT2 N1",
        "0.8500",
        "185003",
        "C99.9",
        "12/2019",
    ],
)
def test_other_numbers_stay(text):
    assert mask_codes(text) == text
