"""From the tumours that a report names to one histology and behavior."""

import numpy as np

from pathcoder.support.arrays import positions
from pathcoder.text.diagnosis.name_list import Entity, NameList
from pathcoder.text.diagnosis.stated import Named, Said, emphasis
from pathcoder.text.diagnosis.weighing import FOR_HISTOLOGY, Statements
from pathcoder.text.word_lists import among

#: A cancer outranks the precursor and the benign growths beside it.
_RANKS = {"0": 0.05, "1": 0.12, "2": 0.15, "3": 1.0}
BEHAVIORS = list(_RANKS)
_IN_SITU, _MALIGNANT = 2, 3


class Histologies:
    def __init__(self, names: NameList) -> None:
        self.entities = entities = sorted({entity for _, entity in names.histologies})
        self.codes = sorted({entity.histology for entity in entities})
        places = {entity: place for place, entity in enumerate(entities)}
        #: Each name's entity, and how far it is trusted: a scan's noise can spell "CLL".
        self.named = np.array([places[entity] for _, entity in names.histologies])
        self.trust = np.array([0.45 if len(name) <= 4 else 1 for name, _ in names.histologies])
        #: Each entity's.
        self.histology = positions((entity.histology for entity in entities), self.codes)
        self.behavior = positions((entity.behavior for entity in entities), BEHAVIORS)
        self.rank = np.array(list(map(_rank, entities)), np.float32)
        #: Whether its histology may be in situ.
        self._with_in_situ = np.isin(self.histology, self.histology[self.behavior == _IN_SITU])

        specific = {code: set(own) for code, own in names.more_specific.items()}
        self.narrows = np.zeros((len(self.codes),) * 2, bool)
        for row, code in zip(self.narrows, self.codes, strict=True):
            if code in specific:
                row[:] = among(specific[code], self.codes)
        # An entity narrows to one of the same behavior, but "carcinoma" or "cancer" may be said of one in situ.
        vague = np.array([entity.histology <= "8010" for entity in entities])
        alike = (self.behavior[:, None] == self.behavior) | (vague[:, None] & (self.behavior == _IN_SITU))
        self._narrower = self.narrows[self.histology].take(self.histology, axis=1) & alike

    def chosen(self, named: Named) -> Named:
        """With shares. A specific name takes the place of a general one, if it is said nearly as plainly."""
        from pathcoder.text.diagnosis.loops import narrow  # Numba is slow to import

        said, best = emphasis(named.strength, named.total), np.full(named.reports, 1e-30, np.float32)
        narrow(named.report, named.code, said, self._narrower, lifted := said.copy(), kept := np.ones_like(said))
        scores = (lifted * kept) ** 1.5 * self.rank[named.code]
        np.maximum.at(best, named.report, scores)
        powers = (scores / best[named.report]) ** 2
        return named._replace(shares=powers / np.maximum(named.summed(powers), 1)[named.report])

    def behaviors(self, text: Statements, entities: Named) -> Said:
        """That of the entity, unless the report says apart from the name whether it invades."""
        invades = text.says("invasive")
        after_non = text.beside(invades, "non", -1)
        invasive = text.highest(invades[~after_non], FOR_HISTOLOGY)
        in_situ = text.highest(np.append(invades[after_non], text.says("in situ")), FOR_HISTOLOGY)
        # "The squamous cell carcinoma" may be the one in situ of the diagnosis.
        shares, strength = entities.shares * self._with_in_situ[entities.code], entities.strength
        _, histology = np.unique(entities.report * len(self.codes) + self.histology[entities.code], return_inverse=True)
        same = np.zeros_like(strength)
        np.maximum.at(same, histology, strength * (self.behavior[entities.code] == _IN_SITU))
        in_situ = np.maximum(in_situ, entities.summed(shares * same[histology] * (same[histology] >= strength)))
        in_situ *= entities.summed(shares)

        strength, total, shares = entities.by(self.behavior)
        up, down = np.minimum(invasive, 0.9), np.minimum(in_situ, 0.9) * (invasive < 0.3)
        moved = shares[:, _IN_SITU] * up - shares[:, _MALIGNANT] * down
        shares[:, _IN_SITU] -= moved
        shares[:, _MALIGNANT] += moved
        strength[:, _IN_SITU] = np.maximum(strength[:, _IN_SITU], in_situ)
        strength[:, _MALIGNANT] = np.maximum(strength[:, _MALIGNANT] * shares[:, _MALIGNANT], invasive)
        return Said(strength, total, shares)


def _rank(entity: Entity) -> float:
    """Registries do not collect the skin's basal cell carcinomas, and do collect the brain's benign tumours."""
    if "8090" <= entity.histology <= "8110":
        return 0.1 * _RANKS[entity.behavior]
    is_cranial = entity.sites and all("C70" <= site < "C73" or "C751" <= site <= "C753" for site in entity.sites)
    return max(_RANKS[entity.behavior], 0.4 if is_cranial else 0)
