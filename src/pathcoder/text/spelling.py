"""Which words the finder of names passes over, takes as alike, or never takes for a slip of spelling."""

import re

CONJUNCTIONS = frozenset({"and", "or", "with"})
FILLERS = CONJUNCTIONS | {"a", "an", "of", "the", "in", "to", "s", "is", "type", "subtype", "variant", "nos", "who"}
#: These qualify what follows. A name may hold one, and elsewhere one parts a name's words.
QUALIFIERS = {"no", "not", "without", "negative", "prior", "post", "questionable", "resembling", "hereditary"}
#: Each follows the marker that it is the result of.
RESULTS = frozenset({"positive", "negative", "mutant", "wildtype", "deficient", "rearranged", "altered"})
#: The first part of a compound.
PREFIX = re.compile(r"\w{2,}o|non|intra|extra|inter|peri|para|pre|post|sub|supra|infra|multi|poly|trans|hyper|wild")
ALIKE = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "ca": "carcinoma", "infiltrating": "invasive"}
ALIKE |= {"neoplasm": "tumor", "neoplasms": "tumor", "hodgkins": "hodgkin", "wilm": "wilms", "testes": "testis"}

#: A shorter root is never taken for another.
SHORTEST_SLIP = 7
#: And a shorter one than this never slips twice.
LONG = 11
#: Whole words, which are an edit or two from others.
_LISTED = """hematoma haematoma hepatoma hamartoma granuloma granulosa neurinoma neuroma myeloma melanoma xanthoma
    hypoplastic hyperplastic metaplastic metastatic macroscopic microscopic urethra urethral ureter ureteral
    intraductal intradural extradural interlobular intralobular perineal perineum peroneal peritoneal perineural
    cleared significant symptomatic cancerous parotid carotid interior unclear function functional germline nephron
    oligodendroglia erythema globular inserted complete consent context intramural extramural rejection particular
    angular annular fibrinous racemase transection elastica classify parameter processes subcapsular incisor
    mesothelial myoepithelial histiocytic teratogen meningeal intraop epithelia invested insulin glucagon gastrin
    neoplastic"""
_REAL = frozenset(_LISTED.split())
_ENDINGS = "osis itis plasia penia blast blasts cyte cytes ectomy otomy ostomy oscopy omatous omatoid ly ing"
_REAL_ENDINGS = tuple(_ENDINGS.split())


def may_slip_twice(root: str, other: str) -> bool:
    """Only in the middle of a long word, since prefixes and endings tell real words apart."""
    return len(root) >= LONG and root[:5] == other[:5] and root[-2:] == other[-2:]


def is_real(word: str) -> bool:
    """Whether a word that no name has is to be taken as it stands."""
    return word.removesuffix("s") in _REAL or word in _REAL or word.endswith(_REAL_ENDINGS)
