"""How much each mention of a name counts, by where it stands in its report and what is said around it."""

import numpy as np

from pathcoder.support.arrays import Bools, Floats, Ints
from pathcoder.text import cues
from pathcoder.text.cues import Assertion, Section
from pathcoder.text.diagnosis.stated import Named
from pathcoder.text.mentions import Mentions
from pathcoder.text.structure import Structure
from pathcoder.text.word_values import WordValues

_SECTIONS = {Section.NONE: 0.7, Section.DIAGNOSIS: 1.0, Section.ADDENDUM: 1.3, Section.SYNOPTIC: 1.0}
_SECTIONS |= {Section.COMMENT: 0.4, Section.MICROSCOPIC: 0.45, Section.FROZEN: 0.25, Section.BOILERPLATE: 0.02}
#: What a name counts for in each section. A specimen's label says little of its histology, and much of its site.
FOR_HISTOLOGY = np.array([_SECTIONS.get(section, 0.1) for section in Section])
FOR_SITE = np.array([_SECTIONS.get(section, 0.35) for section in Section])
#: By the number of other words within the name.
_GAPS = np.array([1.0, 0.8, 0.55, 0.35])
#: How much a finding bears on the statement that is so many before it. A part's site heads its findings.
_REACH = {0: 1.0, 1: 0.9, 2: 0.6, 3: 0.3, 4: 0.15, -1: 0.4, -2: 0.2}

_WORDS = {
    "metastatic": "metastatic metastasis metastases metastasizing",
    "primary": "primary origin originating arising",
    "spread": "into involving involves invades invading extends extending to through adjacent overlying",
    "invasive": "invasive infiltrating microinvasive microinvasion metastatic",
    "in situ": "noninvasive pta ptis",
    "non": "non",
    "minor": "focal focally incidental component components areas features background",
    "likeness": "features feature pattern patterns growth differentiation component change changes areas like",
    "left": "left lt lul lll",
    "right": "right rt rul rml rll",
    "bilateral": "bilateral",
}
_BITS = {kind: 1 << bit for bit, kind in enumerate(_WORDS)}
_KINDS = {
    word: sum(_BITS[kind] for kind, own in _WORDS.items() if word in own.split())
    for word in " ".join(_WORDS.values()).split()
}
_kinds = WordValues.listed(_KINDS)


def weights_of(found: Mentions, by_section: Floats) -> Floats:
    """A denied name counts for nothing, and an earlier, suspected or differential one for little."""
    denied = found.assertion & (Assertion.DENIED | Assertion.CLEAR) > 0
    asserted = np.select([denied, found.assertion & cues.NO_FINDING > 0, found.assertion > 0], [0, 0.1, 0.9], 1)
    weights: Floats = by_section[found.section] * _GAPS[found.gaps] * np.where(found.ordered, 1, 0.9) * asserted
    return weights


class Statements:
    """Some reports' structure, with their statements numbered through. Those of two reports lie out of reach."""

    def __init__(self, text: Structure) -> None:
        self.text, self.reports = text, len(text.offsets) - 1
        starts = np.cumsum(np.append(0, text.statement_counts) + 2 * len(_REACH))
        #: Each token's statement, and how many numbers there are.
        self.statement, self._size = np.repeat(starts[:-1], np.diff(text.offsets)) + text.statement, int(starts[-1])
        self._kinds = _kinds(text.words).take(text.tokens)
        self._telling = np.flatnonzero(self._kinds > 0)

    def span(self, found: Mentions) -> tuple[Ints, Ints]:
        """Each mention's first and last token."""
        starts = self.text.offsets[found.report]
        return starts + found.start, starts + found.end - 1

    def says(self, kind: str) -> Ints:
        """Where a word of this kind stands as a finding."""
        tokens = self._telling[self._kinds[self._telling] & _BITS[kind] > 0]
        return tokens.compress(self.text.assertion[tokens] & cues.NO_FINDING == 0)

    def beside(self, tokens: Ints, kind: str, *distances: int) -> Bools:
        """Whether a word of this kind is at one of the distances from each token, in the same statement."""
        from pathcoder.text.diagnosis.loops import beside  # Numba is slow to import

        beside(
            tokens, np.array(distances), _BITS[kind], self._kinds, self.statement, found := np.zeros(len(tokens), bool)
        )
        return found

    def highest(self, tokens: Ints, by_section: Floats | None, by_statement: Floats | None = None) -> Floats:
        """For each report, the greatest value of these tokens: the product of those that are given."""
        best, values = np.zeros(self.reports, np.float32), np.ones(len(tokens))
        values *= 1 if by_section is None else by_section[self.text.section[tokens]]
        values *= 1 if by_statement is None else by_statement[self.statement[tokens]]
        np.maximum.at(best, self.text.offsets.searchsorted(tokens, side="right") - 1, values.astype(np.float32))
        return best

    def gathered(self, found: Mentions, codes: Ints, weights: Floats, width: int) -> Named:
        """A code's strength is its greatest weight, and its total the sum of each statement's. Its shares are 0."""
        said, which = np.unique(self.statement[self.span(found)[0]] * width + codes, return_inverse=True)
        best, cells = np.zeros(len(said), np.float32), np.zeros(len(said), np.int64)
        np.maximum.at(best, which, weights.astype(np.float32))
        cells[which] = found.report * width + codes
        cells, which = np.unique(cells[best > 0], return_inverse=True)
        strength, total, shares = np.zeros((3, len(cells)), np.float32)
        np.maximum.at(strength, which, best[best > 0])
        np.add.at(total, which, best[best > 0])
        return Named(self.reports, *np.divmod(cells, width), strength, total, shares)

    def centrality(self, named: Mentions, entities: Ints) -> Floats:
        """A tumour's minor part, or one that it only resembles, counts for little. So does a name within another
        entity's, unless that is loose or minor, as in "adenocarcinoma with clear cell features"."""
        first, last = self.span(named)
        minor = self.beside(first, "minor", -1, -2, -3) | (self.beside(last, "likeness", 0, 1) & (named.ordered == 0))
        whole = (named.nested == 0) & ~minor & (named.gaps < 2)
        covered = np.sort(first[whole]).searchsorted(first, side="right") > np.sort(last[whole]).searchsorted(first)
        said = self.statement[first] * (entities.max(initial=0) + 1) + entities
        within = (named.nested > 0) & covered & ~np.isin(said, said[named.nested == 0])
        return np.select([minor, within], [0.3, 0.1], 1)

    def nearness(self, named: Mentions, weights: Floats) -> tuple[Floats, Floats]:
        """For each statement, how much it bears on the main finding's site, and how near it is to a metastasis."""
        found, best = np.zeros(self._size), np.full(self.reports, 1e-9)
        np.maximum.at(best, named.report, weights)
        np.maximum.at(found, self.statement[self.span(named)[0]], weights / best[named.report])
        metastatic = self._having(self.says("metastatic"))
        local, secondary = (
            np.max([reach * np.roll(own, -distance) for distance, reach in _REACH.items()], axis=0)
            for own in (found * ~metastatic, found * metastatic)
        )
        return (0.15 + np.maximum(local, secondary / 4)) / 1.15, secondary

    def only_metastases(self, named: Mentions, weights: Floats) -> Bools:
        """For each report, whether it names its tumour only as a metastasis."""
        metastatic = self._having(self.says("metastatic"))[self.statement[self.span(named)[0]]]
        best = np.zeros((2, self.reports))
        np.maximum.at(best, (metastatic.astype(int), named.report), weights)
        return np.asarray(best[1] > 4 * best[0])

    def bearing(self, placed: Mentions, nearness: Floats, secondary: Floats) -> Floats:
        """How far each mention of a site speaks of where the tumour arose, and not of a margin or of its spread."""
        first, last = self.span(placed)
        own = self.statement[first]
        origin = self.beside(last, "primary", 1, 2) | self.beside(first, "primary", -1, -2, -3, -4)
        origin |= self.beside(first, "metastatic", -1) & (secondary[own] > 0.5)  # "metastatic colonic adenocarcinoma"
        spread = self.beside(first, "spread", -1, -2, -3)
        margin = self._having(np.flatnonzero(self.text.kinds & cues.MARGIN > 0))[own]
        return np.where(origin, 0.9, nearness[own] * 0.4**spread * 0.6**margin) * np.where(placed.nested, 0.1, 1)

    def _having(self, tokens: Ints) -> Bools:
        return np.bincount(self.statement[tokens], minlength=self._size) > 0
