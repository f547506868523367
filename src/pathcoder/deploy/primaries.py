"""Whether two reports of a patient are clearly of different primaries.

The lists are model-written, and cover only the plainest of a registry's rules for multiple primaries.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from pathcoder.codes.knowledge import histologies, more_specific, sites
from pathcoder.deploy.coded import Answer, CodedReport

#: A report is sure of what it gives this probability.
SURE = 0.8
NODES, ILL_DEFINED = "C77", ("C76", "C80")
_LUNG, _OVARY = "C34", "C56"
#: Where cancers often spread: liver, lung, pleura, bone, marrow, skin, peritoneum, soft tissue, ovary, brain, adrenal.
_SECONDARY = {"C22", _LUNG, "C38", "C40", "C41", "C42", "C44", "C48", "C49", _OVARY, "C71", "C74"}
#: Spans of organs in which one tumour is often given to a neighbour.
_NEIGHBOURS = (
    (("C00", "C14"), ("C30", "C32")),
    (("C15", "C16"),),
    (("C18", "C21"),),
    (("C22", "C25"),),
    (("C37", "C38"),),
    (("C47", "C49"),),
    (("C48", "C48"), ("C51", "C57")),
    (("C64", "C68"),),
    (("C70", "C72"),),
)
#: Lines of descent, by their first histology. The unnamed ones are general or mixed, and could be of any.
_LINEAGES = {
    "8000": "",
    "8010": "epithelial",
    "8590": "",
    "8720": "melanocytic",
    "8800": "mesenchymal",
    "8930": "",
    "9050": "mesothelial",
    "9060": "germ cell",
    "9110": "",
    "9120": "mesenchymal",
    "9270": "",
    "9380": "neuroepithelial",
    "9530": "meningeal",
    "9540": "mesenchymal",
    "9590": "lymphoid",
    "9740": "",
    "9811": "lymphoid",
    "9840": "myeloid",
    "9940": "",
    "9950": "myeloid",
    "9970": "",
    "9975": "myeloid",
}
_FIRST_BLOOD, _KAPOSI = "9590", "9140"
#: Mesothelioma, nephroblastoma and retinoblastoma are one primary on both sides.
_BILATERAL = ("905", "8960", "951")


class Primary(NamedTuple):
    """What a report says of its primary. An empty string is what the model does not give, or is not sure of."""

    organ: str
    #: The likeliest, whether it is sure or not.
    histology: str
    sure_of_histology: bool
    lineage: str
    #: `left` or `right`, and only in a paired organ.
    side: str
    metastatic: bool

    @classmethod
    def of(cls, report: CodedReport) -> "Primary":
        place, histology = report.answers.get("subsite") or report.answers.get("site"), report.answers.get("histology")
        site, side = sites().get(place.codes[0]) if place else None, _sure(report.answers.get("laterality"))
        paired = site and site.paired and side in ("left", "right") and not site.code.startswith((_OVARY, "C70", "C71"))
        return cls(
            _sure(place, lambda code: code[:3]),
            histology.codes[0] if histology else "",
            bool(_sure(histology)),
            _sure(histology, lambda code: list(_LINEAGES.values())[bisect(list(_LINEAGES), code) - 1]),
            side if paired else "",
            report.best("behavior")[0] == "6",
        )

    @property
    def is_systemic(self) -> bool:
        return self.histology >= _FIRST_BLOOD or self.histology == _KAPOSI


def differ(one: Primary, other: Primary) -> bool:
    """False where there is doubt."""
    related = _related(one.histology, other.histology)
    if one.lineage and other.lineage and one.lineage != other.lineage and not related:
        return True
    if one.is_systemic or other.is_systemic or _may_come_from(one, other) or _may_come_from(other, one):
        return False
    unlike = one.sure_of_histology and other.sure_of_histology and not related
    if not one.organ or not other.organ:
        return unlike and _arise_apart(one.histology, other.histology)
    if one.organ == other.organ:
        bilateral = one.histology.startswith(_BILATERAL) or other.histology.startswith(_BILATERAL)
        return {one.side, other.side} == {"left", "right"} and not bilateral
    return unlike or not any(
        all(any(first <= it.organ <= last for first, last in spans) for it in (one, other)) for spans in _NEIGHBOURS
    )


@cache
def narrows(general: str, specific: str) -> bool:
    """Of two histologies that could each be narrowed to the other, neither is the more specific."""
    return specific in more_specific().get(general, ()) and general not in more_specific().get(specific, ())


def _related(one: str, other: str) -> bool:
    return one[:3] == other[:3] or narrows(one, other) or narrows(other, one)


def _may_come_from(deposit: Primary, source: Primary) -> bool:
    """Whether `deposit` could be a metastasis of `source`."""
    if deposit.metastatic or deposit.organ in (NODES, *ILL_DEFINED):
        return True
    known = histologies().get(deposit.histology)
    if not known or not deposit.organ:
        return False
    # Plain adenocarcinoma is the lung's own commonest cancer, so there it is no sign of another organ's subtype.
    general = narrows(deposit.histology, source.histology) and (deposit.organ, deposit.histology) != (_LUNG, "8140")
    secondary = not known.arises_at(deposit.organ) or (deposit.organ in _SECONDARY and deposit.organ != source.organ)
    return secondary and (general or deposit.histology == source.histology)


def _arise_apart(one: str, other: str) -> bool:
    """Whether two histologies have no usual organ in common."""
    if one not in histologies() or other not in histologies():
        return False
    usual = [entity.sites for entity in histologies()[one].entities]
    return all(usual) and not any(histologies()[other].arises_at(site[:3]) for own in usual for site in own)


def _sure(answer: Answer | None, group: Callable[[str], str] = str) -> str:
    """The group of the code that is given, if its codes together are sure."""
    if not answer:
        return ""
    totals: dict[str, float] = defaultdict(float)
    for code, probability in zip(answer.codes, answer.probabilities, strict=True):
        totals[group(code)] += probability
    return given if totals[given := group(answer.codes[0])] >= SURE else ""
