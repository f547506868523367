"""Whether a report holds a cancer that a registry must record, by rules alone. `docs/screen.md` gives them."""

import re
from functools import cache

import numpy as np

from pathcoder.codes import knowledge
from pathcoder.deploy import screen_words as sw
from pathcoder.support.arrays import Bools, Ints
from pathcoder.text import breaks as br
from pathcoder.text import cues, structure
from pathcoder.text.cues import Assertion, Section
from pathcoder.text.mentions import NameFinder
from pathcoder.text.structure import Structure
from pathcoder.text.tokenized import Tokenized, blocks
from pathcoder.text.word_values import WordValues

REPORTABLE, NOT_REPORTABLE, UNCLEAR = ANSWERS = "reportable", "not reportable", "unclear"

_NERVOUS_SYSTEM = ("C70", "C71", "C72", "C751", "C752", "C753")
#: With behavior 1, these are plainly not reportable. Any other may be so in some year or form, or names a doubt.
_INDOLENT = re.compile(
    r"8040|81[0-4].|8313|83[348].|8442|84[5-7].|876.|881[03]|882[1-4]|8830|8890|90[0-2].|92[0-257].|9591|976[159]|9823"
)
#: A cancer in this many statements is the report's subject, wherever they stand.
_OFTEN = 3
#: A text of up to this many words may be a bare diagnosis.
_TERSE = 16
#: The greatest share of odd words in a readable text, and the least of particles in one that is no report.
_ODD, _PARTICLES = 0.2, 0.15
_says, _tells, _oddness = WordValues(sw.all_say), WordValues(sw.all_tell), WordValues.each(sw.oddness)


def screen(reports: Tokenized, rows: Ints) -> list[str]:
    """One of `ANSWERS` for each of `rows`. Doubt is `unclear`, since missing a cancer is the worst error."""
    answers = np.zeros(len(rows), int)
    for block in blocks(len(rows)):
        text = structure.read(reports, rows[block])
        if len(rest := np.flatnonzero(~_Findings(text).plainly_reportable())):  # most need no closer look
            answers[block.start + rest] = _Evidence(structure.read(text, rest)).answers()
    return [ANSWERS[answer] for answer in answers.tolist()]


def _meaning(name: str, entity: knowledge.Entity) -> int:
    code, behavior = entity.histology, entity.behavior
    if entity.reportable is not None:
        return sw.CANCER if entity.reportable else sw.BENIGN
    if behavior < "2":
        if entity.sites and all(site.startswith(_NERVOUS_SYSTEM) for site in entity.sites):
            return sw.CANCER
        return sw.BENIGN_TUMOR if behavior == "0" or _INDOLENT.fullmatch(code) else sw.BORDERLINE
    if name.lower() in ("cancer", "malignancy", "carcinoma", "invasive carcinoma"):
        return sw.says(name.lower().split()[-1])
    if code in ("8077", "8148") and re.search(r"cervical|CIN|prostatic|PIN", name):
        return sw.EXCEPTED
    if code == "8077":
        return sw.DOUBTFUL if re.search(r"\b(2|II)$", name) else sw.INTRAEPITHELIAL
    if behavior == "2" and code in ("8144", "8148", "8213", "8380"):  # registries differ, and so do years
        return sw.DOUBTFUL
    if code == "8081" or "8090" <= code <= "8110":
        return sw.OF_SKIN
    if behavior == "2" and code in ("8010", "8070", "8072", "8076", "8140", "8483", "8484", "8560"):
        return sw.UNLESS_CERVIX
    return sw.UNLESS_SKIN if "8050" < code < "8090" else sw.CANCER


@cache
def _names() -> tuple[NameFinder, Ints]:
    named = [(name, _meaning(name, entity)) for name, entity in knowledge.histology_names()]
    named += [(name.strip(), meaning) for meaning, names in sw.NAMES.items() for name in names.split(",")]
    return NameFinder([name for name, _ in named]), np.array([meaning for _, meaning in named])


class _Findings:
    """What some reports name. An array has an entry for each token, unless it is said to be for each report."""

    def __init__(self, text: Structure) -> None:
        self.text, self.lengths = text, np.diff(text.offsets)
        self.report = np.repeat(np.arange(len(self.lengths)), self.lengths)
        firsts = np.append(0, np.cumsum(text.statement_counts))
        self.statement, self._statements = np.repeat(firsts[:-1], self.lengths) + text.statement, firsts[-1]
        self._tells = _tells(text.words).take(text.tokens)
        self.described = self.in_statement(self.tells(sw.DESCRIBING)) > 0

        says, self.assertion = self._read()
        self.found, self.hedged = ~self.flagged(cues.NO_FINDING), self.flagged(Assertion.HEDGED)
        self.denied = self.flagged(Assertion.DENIED | Assertion.CLEAR)
        self.says = self._referring(self._by_site(says))
        self.cancer = self.found & (self.says >= sw.LAY) & ~(self.hedged & self.in_report(self.tells(sw.CYTOLOGY)))
        self.named = self.cancer & (self.says > sw.LAY) & ~self.within(Section.BOILERPLATE)
        #: These are for each report.
        self.words, self.english = self.count(text.kinds & cues.NUMBER == 0), self.count(self.tells(sw.ENGLISH))
        self.foreign = self.count(self.tells(sw.FOREIGN)) > np.maximum(self.english, 1 + self.words // 20)
        self.pathology = self.count(self.tells(sw.PATHOLOGY | sw.DESCRIBING)) > 0

    def plainly_reportable(self) -> Bools:
        """For each report, whether a cancer is its subject."""
        often = (self.statements(self.named) >= _OFTEN) | (self.statements(self.named & self.described) >= _OFTEN - 1)
        return np.asarray(often & self.pathology & ~self.foreign)

    def _read(self) -> tuple[Ints, Ints]:
        """What it says, and what is asserted of it: by the longest name that it is in, or else by itself."""
        text, (finder, meanings) = self.text, _names()
        says, assertion = _says(text.words).take(text.tokens).astype(np.int8), text.assertion.copy()
        few, joined = self.tells(sw.FEW), np.diff(self.statement) == 0
        says[1:][self.tells(sw.BLASTS)[1:] & few[:-1] & joined] = sw.NOTHING  # "2% blasts"
        few |= self.tells(sw.COUNTING) & self.before(few, last=False)
        says[:-1][self.tells(sw.BLASTS)[:-1] & few[1:] & joined] = sw.NOTHING
        alone = (text.breaks >= br.CAPITAL) & self.before((text.breaks & br.MARK >= br.DASH) | self.tells(sw.WITH))
        says[self.tells(sw.ALL) & alone] = sw.DOUBTFUL  # "ALL, CNS negative"
        found = finder.within(text)
        meaning, first = meanings[found.name], text.offsets[found.report]
        loose = (meaning <= sw.BENIGN_TUMOR) & ((found.gaps > 0) | (found.ordered == 0))
        order = np.argsort(np.where(meaning == sw.CANCER, 99, meaning), kind="stable")  # the gravest prevails
        order = order[found.nested[order] == 0]
        columns = first + found.start, first + found.end, loose, meaning, found.assertion
        for start, end, is_loose, said, asserted in zip(*(own[order].tolist() for own in columns), strict=True):
            if not (is_loose and says[start:end].max() >= sw.LAY):  # a loose match explains no grave word away
                says[start:end], assertion[start:end] = said, asserted
        return says, assertion

    def _by_site(self, says: Ints) -> Ints:
        """With the registries' exceptions applied."""
        telling = self._tells * ~self.flagged(Assertion.EARLIER | Assertion.DENIED)
        at = np.flatnonzero((says > sw.CANCER) | (says == sw.BENIGN_TUMOR))
        near, far = (_flags_of(telling, unit, at).tolist() for unit in (self.statement, self.report))
        says[at] = list(map(_at_site, says[at].tolist(), near, far))
        return says

    def _referring(self, says: Ints) -> Ints:
        """Beside an excepted or a benign tumour, "the carcinoma" and "the tumor" may only refer to it."""
        excepted, skin = self.in_report(self.found & (says == sw.EXCEPTED)), self.in_report(self.tells(sw.SKIN))
        refers = excepted & ((says == sw.LAY) | (says == sw.GENERIC) | (skin & (says == sw.INVASIVE)))
        says[refers] = sw.DOUBTFUL * (self.in_report(self.tells(sw.DEEP)) | (self.described & ~skin))[refers]
        says[(says == sw.GROWTH) & (excepted | self.in_report(self.found & (says == sw.BENIGN_TUMOR)))] = sw.NOTHING
        return says

    def tells(self, flags: int) -> Bools:
        return np.asarray(self._tells & flags > 0)

    def flagged(self, flags: int) -> Bools:
        return np.asarray(self.assertion & int(flags) > 0)

    def within(self, *sections: Section) -> Bools:
        return np.asarray(np.any([self.text.section == int(section) for section in sections], axis=0))

    def before(self, tokens: Bools, last: bool = True) -> Bools:
        """Whether the next is one of `tokens`, or `last` at a report's end."""
        following = np.roll(tokens, -1)
        following[self.text.offsets[1:][self.lengths > 0] - 1] = last
        return following

    def in_statement(self, tokens: Bools) -> Ints:
        """How many of `tokens` its statement has, up to 100."""
        counts = np.bincount(self.statement.compress(tokens), minlength=self._statements)
        return np.asarray(np.minimum(counts, 100).astype(np.int8).take(self.statement))

    def in_report(self, tokens: Bools) -> Bools:
        return self.spread(self.count(tokens) > 0)

    def spread(self, reports: Bools) -> Bools:
        """From an entry for each report to one for each token."""
        return np.repeat(reports, self.lengths)

    def count(self, tokens: Bools) -> Ints:
        """For each report, how many of `tokens` it has."""
        return np.diff(np.flatnonzero(tokens).searchsorted(self.text.offsets))

    def statements(self, tokens: Bools) -> Ints:
        """For each report, how many of its statements have any of `tokens`."""
        at = np.flatnonzero(tokens)
        firsts: Ints = at[np.diff(self.statement[at], prepend=-1) > 0]
        return np.diff(firsts.searchsorted(self.text.offsets))


class _Evidence(_Findings):
    """The same with all that speaks for or against a cancer."""

    def __init__(self, text: Structure) -> None:
        super().__init__(text)
        self._place()
        empty, tick = self.in_report(text.breaks & br.MARK == br.EMPTY_BOX), self.tells(sw.TICK)
        trailing, closed = self.before(text.breaks & br.LINE > 0), self.before(text.breaks & br.MARK == br.CLOSE, False)
        #: In a form whose ticks cannot be read: its boxes follow their labels, or the empty ones left no mark.
        self.boxed = self.in_report(tick & np.where(empty, trailing, closed))

        says = self.says
        #: Of a benign report: a benign or excepted finding, or the denial of any disease.
        self.sign = self.found & (says >= sw.BENIGN) & (says <= sw.EXCEPTED)
        self.sign |= self.denied & ((says >= sw.BENIGN) | self.tells(sw.ABNORMAL))
        self.concluded = self.in_report(self.sign & self.result)
        dated = self.in_statement(self.tells(sw.TREATED) | (text.kinds & cues.YEAR > 0)) > 0
        #: In what reads as a clinical history, though it has no heading.
        self.treated = dated & self.preamble & ~self.described

    def answers(self) -> Ints:
        """For each report, a position in `ANSWERS`."""
        words, english, pathology = self.words, self.english, self.pathology
        odd = _oddness.at(self.text.words, self.text.tokens)
        readable = self.count(odd > 0) + self.count(odd > 1) <= 1 + _ODD * words
        firm = self.count(self._firm(self.cancer, self.named, self.spread(pathology))) > 0
        reportable = self.plainly_reportable() | (firm & readable)

        bland = ((self.tells(sw.NORMAL) & self.result) | self.flagged(Assertion.DENIED)) & ~self.background
        benign = self.count(bland | (self.sign & ~self.within(Section.SPECIMEN, Section.BOILERPLATE))) > 0
        no_report = ~pathology & (words >= _TERSE // 2) & (english >= _PARTICLES * words)
        clear = readable & (benign | no_report) & (self.count(self._doubtful()) == 0)
        return np.select([self.foreign, reportable, clear], [2, 0, 1], 2)

    def _firm(self, cancer: Bools, named: Bools, pathology: Bools) -> Bools:
        """Whether it is a cancer that makes its report reportable."""
        plain, signs = self.says == sw.NOTHING, self.in_report(self.sign)
        prose = self.in_statement(plain & self.tells(sw.ENGLISH)) >= 2
        prose &= self.in_statement(plain & ~self.tells(sw.ANATOMY)) >= 5
        stated = self.described | self.labelled | self.hedged | (self.in_statement(self.tells(sw.FINDING)) > 0)
        guessed = self.hedged & (~self.result | (self.says == sw.LAY))
        explained = self.described | (self.in_statement(self.text.kinds & (cues.FEATURE | cues.MARGIN) > 0) > 0)
        negated = (self.in_statement(self.tells(sw.NEGATION)) > 0) & ~explained  # in some way that no cue covers
        weak = (prose & ~stated & (signs | ~pathology)) | (signs & (self.treated | guessed | negated))
        weak |= self.boxed | (signs & ~stated & (self.says == sw.LAY))
        contradicted = self.concluded | self.in_report(
            (self.assertion == int(Assertion.DENIED)) & (self.says == sw.LAY)
        )
        in_body = ~self.background & ~weak & (self.described | ~contradicted)
        for_want = self.background & ~self.hedged & ~self.in_report(self.result)  # a scan may have lost the headings
        for_want &= self.described | ~(self.history | signs)
        likely = pathology | self.spread(self.lengths <= _TERSE)
        return np.asarray((cancer & self.result & ~weak) | (named & likely & (in_body | for_want)))

    def _doubtful(self) -> Bools:
        """Whether it keeps its report from being `not reportable`."""
        says, grave = self.says, self.says >= sw.LAY
        undenied = (says >= sw.GROWTH) & ~self.denied
        past = (self.flagged(Assertion.EARLIER) & ~self.flagged(Assertion.SUSPECTED)) | self.flagged(Assertion.ASIDE)
        asked = self.flagged(Assertion.ASKED) & ~self.result
        request = self.preamble & (~self.found | self.treated | self.hedged | ((says <= sw.LAY) & ~self.described))
        context = self.history | (self.background & (~self.found | (says <= sw.LAY)))
        answered = self.concluded | (self.in_report(self.sign & ~self.background) & ~self.described)
        dismissed = past | asked | (request & self.concluded) | (context & answered)
        returned = self.tells(sw.RETURNED) & (self.text.assertion & cues.NO_FINDING == 0) & ~self.background
        insistent = self.spread(self.statements(undenied & (says > sw.LAY)) > _OFTEN)
        unpunctuated = ~self.in_report(self.text.breaks > 0) & self.spread(self.lengths > _TERSE // 2)
        unsure = unpunctuated | self.boxed | (undenied & self.in_report(returned))
        return np.asarray((undenied & (~dismissed | insistent)) | (grave & unsure))

    def _place(self) -> None:
        """Tell the result from its background. With no headings it starts at a label such as "Liver:"."""
        colon, unheaded = self.text.breaks & br.MARK == br.COLON, self.within(Section.NONE)
        ends_label = (colon | (self.text.breaks & br.MARK == br.DASH)) & np.roll(
            _since(self.tells(sw.ANATOMY), self.statement), 1
        )
        ends_label &= np.diff(self.statement, prepend=-1) == 0
        self.labelled = _since(ends_label, self.statement)
        self.result = self.within(Section.DIAGNOSIS, Section.ADDENDUM, Section.SYNOPTIC)
        self.result |= unheaded & _since(ends_label, self.report)
        self.result |= self.within(Section.HISTORY) & self.labelled & (self.in_statement(colon) == 1)
        self.preamble, self.history = unheaded & ~self.result, self.within(Section.HISTORY) & ~self.result
        self.background = self.history | self.within(Section.SPECIMEN, Section.GROSS, Section.BOILERPLATE)


def _since(tokens: Bools, unit: Ints) -> Bools:
    """For each token, whether any of `tokens` is at or before it in its `unit`, a report or a statement."""
    at = np.flatnonzero(tokens)
    at = at[np.diff(unit[at], prepend=-1) > 0]
    edges = np.column_stack([at, unit.searchsorted(unit[at], side="right")]).ravel()
    return np.repeat(np.arange(len(edges) + 1) % 2 == 1, np.diff(edges, prepend=0, append=len(unit)))


def _flags_of(flags: Ints, unit: Ints, tokens: Ints) -> Ints:
    """For each of `tokens`, all the flags in its `unit`."""
    units, which = np.unique(unit[tokens], return_inverse=True)
    edges = unit.searchsorted(np.column_stack([units, units + 1]).ravel())
    found: Ints = np.bitwise_or.reduceat(np.append(flags, np.int32(0)), edges)[::2][which]
    return found


def _at_site(meaning: int, near: int, far: int) -> int:
    """What a name says, given what its statement and its whole report tell."""
    if meaning in (sw.BENIGN_TUMOR, sw.BORDERLINE):
        if near & sw.SKIN or not far & (sw.NERVOUS | sw.WARY):
            return meaning if meaning == sw.BENIGN_TUMOR else sw.DOUBTFUL
        within = near & sw.NERVOUS or (near & sw.WARY and near & sw.PART and not near & sw.GENITAL)
        return sw.CANCER if within else sw.DOUBTFUL
    if meaning == sw.DYSPLASIA:
        return sw.DOUBTFUL if far & (sw.UPPER_GUT | sw.ANOGENITAL) else sw.BENIGN
    if meaning == sw.OF_SKIN:
        return sw.CANCER if near & sw.GENITAL else sw.DOUBTFUL if far & sw.GENITAL else sw.EXCEPTED
    told = near if near & (sw.CERVIX | sw.ANOGENITAL) else far
    if meaning == sw.INTRAEPITHELIAL:
        if told & sw.ANOGENITAL:
            return sw.DOUBTFUL if told & sw.CERVIX or far & sw.CYTOLOGY else sw.CANCER
        return sw.EXCEPTED if told & (sw.CERVIX | sw.CYTOLOGY) else sw.DOUBTFUL
    if meaning == sw.UNLESS_CERVIX and told & sw.CERVIX:
        if near & sw.DEEP and not near & sw.CERVIX:
            return sw.CANCER
        return sw.DOUBTFUL if told & (sw.ANOGENITAL | sw.UPPER_GUT | sw.DEEP) else sw.EXCEPTED
    not_skin = sw.DEEP | sw.GENITAL | sw.CERVIX
    if far & sw.SKIN and not far & not_skin:
        return sw.EXCEPTED
    return sw.DOUBTFUL if near & sw.SKIN and not near & not_skin else sw.CANCER
