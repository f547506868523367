"""Deleting the ICD-O codes that are written in a report, from which a model would learn to copy the label."""

import re

_BEHAVIOR = r"(?:[ ]?[/\\|][ ]?\d\d?|[.-]?[01236][1-9]?)"
_UNIT = r"[ ]?(?:%|(?:[cm]m|[mk]?g|gm|grams?|ml|cc|iu|c?gy|units?|cells)\b)"
#: It starts with a set of characters, which lets the search skip most of a text.
_CODE = re.compile(
    rf"""
    [89CcMm] (?<![^\W_].)
    (?:
        (?<=[Cc]) [ ]? (?:[0-7]\d|80) [ ]?[.,]?\d (?!(?i:{_UNIT}))                # C50.9, C509
      | (?<=[Mm]) [- ]? [89]\d\d\d {_BEHAVIOR}?                                   # M-8500/32, M85003
      | (?<=[89]) \d\d\d [ ]?/[ ]?[012369]\d?                                     # 8500/3, whatever is before it
      | (?<=[89]) (?<!\d[-./,:].) \d\d\d {_BEHAVIOR}? (?!(?i:{_UNIT})|[-/,]\d)    # 8500, 85003, but not S19-8500
    )
    (?![^\W_]|\.\d)
    """,
    re.VERBOSE,
)
#: `C50` alone is as likely to be a tissue block, so it needs a word before it that says otherwise.
_SITE = re.compile(r"C(?<!\w.)(?:[0-7]\d|80)\b")
_CUE = re.compile(r"\b(?:icd[-\s]?(?:[o0]|10)[-\s]?3?|site|topography|code)\W{0,5}$", re.IGNORECASE)


def mask_codes(text: str) -> str:
    """`text` with a space for each thing shaped like a histology or site code, whether or not it is the label."""
    text, found = _CODE.subn(" ", text)
    if found:  # in `C50.9-8500`, the site hid that the number is no part of an accession
        text = _CODE.sub(" ", text)
    return _SITE.sub(lambda site: " " if _CUE.search(text, max(site.start() - 20, 0), site.start()) else site[0], text)
