"""From the sites that a report names, and its histology, to a subsite and a side."""

from collections.abc import Sequence

import numpy as np

from pathcoder.support.arrays import Bools, Floats, positions
from pathcoder.text.diagnosis.name_list import Entity, NameList
from pathcoder.text.diagnosis.stated import Named, Said, emphasis, greatest_by, shares_of, sum_by
from pathcoder.text.diagnosis.weighing import FOR_SITE, Statements

SIDES = ["bilateral", "left", "right", "unpaired"]
#: A region such as "thigh" means its skin, soft tissue, bone, nerves or nodes, whichever the histology arises in.
#: A leukaemia in the blood is the marrow's.
_REGIONS = {
    "C760": "C444 C490 C410 C470 C770",
    "C761": "C445 C493 C413 C473 C771",
    "C762": "C445 C494 C474 C772",
    "C763": "C445 C495 C414 C475 C775",
    "C764": "C446 C491 C400 C471 C773",
    "C765": "C447 C492 C402 C472 C774",
    "C767": "C445 C496 C476",
    "C420": "C421",
}
#: Where leukaemias, lymphomas and sarcomas arise if nothing says otherwise, by their first histology.
_TISSUES = {"9800": "C421", "9590": "C77", "8800": "C49"}
#: An unknown primary is plainer than the place of a metastasis, and less plain than a stated origin.
_UNKNOWN = 0.55


class Sites:
    def __init__(self, names: NameList, entities: Sequence[Entity]) -> None:
        self.codes = codes = sorted({code for _, code in names.sites if len(code) == 4})
        self.organs = sorted({code[:3] for code in codes})
        self.organ = positions((code[:3] for code in codes), self.organs)
        alone = {code[:3]: code for code in codes}  # an organ alone means its last subsite
        #: Each name's subsite.
        self.named = positions((alone.get(code, code) for _, code in names.sites), codes)
        self._unspecified = np.array([code[3] == "9" for code in codes])
        self._paired, self._nodes = np.isin(codes, names.paired), np.char.startswith(codes, "C77")
        self._ill_defined = np.char.startswith(codes, "C76")
        self._unknown = np.flatnonzero(np.equal(codes, "C809"))
        self._regions = [(positions(own.split(), codes), positions([it], codes)) for it, own in _REGIONS.items()]
        self.narrows = (self.organ[:, None] == self.organ) & self._unspecified[:, None] & ~self._unspecified
        self.narrows[self._ill_defined | np.char.startswith(codes, "C80")] = True

        #: [entities, subsites]: where each usually arises, and where it is taken to if a report names no site.
        self.usual, self._default = np.zeros((2, len(entities), len(codes)), np.float32)
        usual = {own: np.array([it.startswith(own) for it in codes]) for own in {entity.sites for entity in entities}}
        spelt = np.array(codes)
        for row, (histology, _, own) in enumerate(entities):
            self.usual[row] = usual[own]
            for first in [*own, *(site for start, site in _TISSUES.items() if histology >= start)][:1]:
                self._default[row] = spelt == alone.get(first, first)
        self.anywhere = np.count_nonzero(self.usual, axis=1) == 0

    def of_organ(self, values: Floats) -> Floats:
        """Each subsite gets the greatest value of its organ's."""
        return greatest_by(self.organ, values).take(self.organ, axis=1)

    def subsites(self, places: Said, entities: Named, metastases: Bools) -> Said:
        """The organ is the best named of those that suit the histology, and the subsite its best named part.

        Where a report has only `metastases`, and neither its words nor the histology give an origin, that is unknown.
        """
        anywhere = entities.summed(entities.shares * self.anywhere[entities.code])
        strength, total = places.strength.copy(), places.total
        unknown = np.where(metastases & (strength.max(axis=1) < _UNKNOWN), _UNKNOWN * anywhere, 0)
        strength[:, self._unknown] = np.maximum(strength[:, self._unknown], unknown[:, None])
        default, usual = entities.mixed(self._default), entities.mixed(self.usual)
        tissue, scores = self.of_organ(default), emphasis(strength, total)
        suits = np.minimum(usual + 0.8 * anywhere[:, None] + (entities.summed(entities.shares) == 0)[:, None], 1)
        for own, place in self._regions:
            share = np.maximum(tissue[:, own], 0.8 * usual[:, own])
            scores[:, own] = np.maximum(scores[:, own], 1.2 * scores[:, place] * share)
            strength[:, own] = np.maximum(strength[:, own], strength[:, place] * share)
        scores *= np.where(self._nodes, 0.1 + 0.9 * tissue, np.where(self._ill_defined, 0.5, 1))

        named = 0.8 * greatest_by(self.organ, scores) + 0.2 * sum_by(self.organ, scores)
        suited = named * (0.25 + 0.75 * greatest_by(self.organ, suits))
        organs = shares_of(suited + 0.08 * greatest_by(self.organ, default))
        parts = scores * np.where(self._unspecified, 0.3, 1) * (0.5 + 0.5 * suits) + 0.01 * self._unspecified
        parts += default * (0.02 + 0.4 * self.of_organ(scores) * ~self._unspecified)
        parts *= parts * parts
        shares = parts * (organs / np.maximum(sum_by(self.organ, parts), 1e-30)).take(self.organ, axis=1)
        # A subsite that follows from the histology, or from no part's being named, is as plain as its organ.
        implied = np.maximum(default, self._unspecified * (scores > 0)) * np.maximum(0.5, self.of_organ(strength))
        return Said(np.maximum(strength, implied * shares), total, shares)

    def sides(self, text: Statements, nearness: Floats, subsites: Said) -> Said:
        """The side that is said nearest to the finding, for a paired organ."""
        strength = np.column_stack([text.highest(text.says(side), FOR_SITE, nearness) for side in SIDES[:3]])
        both = np.all([text.highest(text.says(side), None, nearness) > 0.95 for side in SIDES[1:3]], axis=0)
        strength[:, 0] = np.where(both, 1.2 * strength.max(axis=1), strength[:, 0])
        unpaired = np.minimum(subsites.shares @ ~self._paired, 1)
        shares = np.column_stack([shares_of(strength) * (1 - unpaired[:, None]), unpaired])
        strength = np.column_stack([strength, (subsites.strength * subsites.shares) @ ~self._paired])
        return Said(strength, strength, shares_of(shares, 1))
