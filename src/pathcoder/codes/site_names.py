"""A site's code from its name, for exports that give ICD-O's topography in words."""

import re
from collections import defaultdict
from functools import cache

from pathcoder.codes.knowledge import sites

#: What ICD-O's terms say and the shipped names leave out.
_LONG_FORMS = r"connective,? subcutaneous,? and other|and associated joints|\burinary(?= bladder)"


def site_named(name: str) -> str | None:
    """Word order and punctuation do not count. None unless the shipped names give exactly one site for it."""
    for codes in (index.get(_words(name), ()) for index in _indexes()):
        if codes:
            subsites = [code for code in sites() if code[:3] == codes[0] != code]
            return None if len(codes) > 1 else subsites[0] if len(subsites) == 1 else codes[0]
    return None


def _words(name: str) -> frozenset[str]:
    words = re.sub(_LONG_FORMS, "", name.casefold()).replace("tissues", "tissue")
    return frozenset(re.findall(r"\w+", words)) - {"of", "the", "and", "gland"}


@cache
def _indexes() -> list[dict[frozenset[str], list[str]]]:
    """The surest first: a site's own name, that with `NOS` or its organ, and a subsite's other names."""
    indexes: list[dict[frozenset[str], list[str]]] = [defaultdict(list) for _ in range(3)]
    for code, site in sites().items():
        organ, is_subsite = sites()[code[:3]].name, len(code) == 4
        fuller = [f"{site.name} NOS", f"{site.name} {organ}"] * is_subsite
        others = [f"{name} {more}" for name in site.names[1:] for more in ("", "NOS", organ)] * is_subsite
        for index, names in zip(indexes, ([site.name], fuller, others), strict=True):
            for words in set(map(_words, names)):
                index[words].append(code)
    return indexes
