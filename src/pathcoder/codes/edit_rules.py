"""Where, and at what age, each kind of tumour is plausible. These lists are model-written.

A saved model keeps its own copy of what follows from them, so a change here reaches only new models.
"""

from typing import NamedTuple

ANYWHERE, ANY_HISTOLOGY = "C00-C80", "8000-9999"
#: The sites within skull and spine, where benign and borderline tumours are reportable.
CRANIAL = "C70-C72 C751-C753"
#: Paired sites with a part on the midline, such as the nasal septum, the carina, the sternum and the sacrum.
PARTLY_PAIRED = "C300 C340 C413 C414 C444"
#: Organs whose subsites are different tissues, so that a tumour of one says nothing of the others.
MIXED_ORGANS = "C22 C30 C38 C41 C42 C48 C57 C63 C69 C72 C74 C75"

_EPITHELIAL = "C00-C37 C381-C383 C388 C39 C44 C481-C488 C50-C57 C60-C69 C73-C74 C750-C751 C758-C759 C76 C80"
_SQUAMOUS = "C00-C21 C221-C37 C381-C383 C39 C44 C50-C57 C60-C61 C63-C69 C73 C76 C80"
_GLANDULAR = "C00-C37 C481-C488 C50-C57 C61 C64-C68 C73 C76 C80"
_HEAD_AND_NECK, _DIGESTIVE, _MULLERIAN = "C00-C14 C30-C33 C760", "C15-C26 C80", "C481-C488 C52-C57 C80"
_SKIN = "C00 C210 C44 C51 C60 C632"
_MUCOSA = "C00-C15 C20-C21 C30-C32 C51-C53 C60 C68 C69"
_SOLID = "C00-C41 C422 C44-C76 C80"
_SOFT = "C38 C44 C47-C50 C63 C696 C76 C80"
_GERM_CELL = "C37-C38 C414 C48-C49 C52-C58 C62 C71-C72 C751-C753 C76 C80"

#: The sites of the histologies that have no usual ones. The first range that fits counts; the rest arise anywhere.
LIMITED_TO = {
    "8051-8086": _SQUAMOUS,
    "8240-8249": f"{_GLANDULAR} C381-C383 C62",
    "8441": f"{_MULLERIAN} C25 C62-C63",
    "8010-8589 8980-8981": _EPITHELIAL,
    "8680-8693": "C17 C30 C32 C38 C47-C49 C67 C72-C76 C80",
    "9060-9105": _GERM_CELL,
    "9140": f"{_SOLID} C77",
    "8590-9582": _SOLID,
    "9734": "C00-C39 C422 C44-C80",
}

#: Further sites, at which a histology is less common but no surprise. Every range that fits counts.
ALSO_AT = {
    "8012-8046": _EPITHELIAL,
    "8054 8077 8081 8085-8086": f"{_HEAD_AND_NECK} {_SKIN} C21 C52-C53 C80",
    "8090-8110 8247 8390-8420 8542 8720-8790 8832-8833 9597 9700 9709 9718": _SKIN,
    "8120-8131": "C56 C61 C64-C68 C80",
    "8120-8121 8123-8124": "C11 C20-C21 C30-C31",
    "8123 8147 8200 8430 8525 8550 8562 8940-8941 8982": f"{_HEAD_AND_NECK} C34 C50 C695 C80",
    "8142-8145 8150-8158 8210 8241-8245 8261-8263 8936": _DIGESTIVE,
    "8160-8163": "C22-C25",
    "8201 8211 8230 8260 8262 8310 8323 8440 8470 8490 8570-8575": _GLANDULAR,
    "8247": "C07 C76 C80",
    "8313 8380-8384 8440-8474 8930-8934 8950-8951": _MULLERIAN,
    "8333 8510": "C73",
    "8500 8503": "C22-C25 C61",
    "8550": "C61",
    "8580-8586": "C381 C383",
    "8590-8671": "C56 C62",
    "8690-8692": "C754-C755",
    "8720-8722 8730 8745-8746 8770-8772": f"{_MUCOSA} C80",
    "8720": "C70",
    "8710-8714 8800-8806 8810-8811 8813-8815 8840-8921 9120-9175 9231 9540-9571 9581": _SOFT,
    "9050-9055": "C38 C48 C62-C63 C80",
    "9060-9102": _GERM_CELL,
    "9180-9243 9260 9370-9372": "C30-C32 C40-C41 C49",
    "9380-9480 9505-9509": "C71-C72 C753",
    "9490 9500": "C64 C72 C80",
    "9679 9689 9716": "C77",
    "9732-9733 9741-9742 9800-9993": "C420-C421 C424",
}


class AgeRule(NamedTuple):
    histologies: str
    sites: str
    youngest: int
    #: None for no limit.
    oldest: int | None = None


AGES = (
    AgeRule("9510-9514 9898", ANYWHERE, 0, 9),
    AgeRule("8814 8960 8964 8970 8973 9500 9946", ANYWHERE, 0, 19),
    AgeRule("8010-8169 8190-8369 8380-8589", ANYWHERE, 5),
    AgeRule("9050-9053 9731-9734 9761 9823 9940", ANYWHERE, 15),
    AgeRule("8010-8239 8250-8429 8440-8451 8453-8589", "C12-C21 C23-C26 C32-C34 C50-C55 C60 C65-C66", 15),
    AgeRule("8010-8589", "C61", 30),
    AgeRule(ANY_HISTOLOGY, "C58", 10, 59),
)
