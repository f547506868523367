"""The words and phrases that give a report its structure."""

import re
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from itertools import product

from pathcoder.support.arrays import Ints
from pathcoder.text.word_lists import among, applied, having


class Section(IntEnum):
    NONE = 0
    DIAGNOSIS = 1
    ADDENDUM = 2
    SYNOPTIC = 3
    COMMENT = 4
    MICROSCOPIC = 5
    GROSS = 6
    SPECIMEN = 7
    HISTORY = 8
    FROZEN = 9
    BOILERPLATE = 10


class Assertion(IntFlag):
    """What is said of a word. With no flag, or only `HEDGED`, it is a finding."""

    DENIED = 1
    #: Of the patient's past, or the family's.
    EARLIER = 2
    #: Possible, not excluded, or only perhaps within a denial's reach.
    SUSPECTED = 4
    DIFFERENTIAL = 8
    #: With one of the ambiguous terms that registries take for a diagnosis, such as "consistent with".
    HEDGED = 16
    #: Denied only of a margin, a node or a kind of spread, which says nothing against the diagnosis.
    CLEAR = 32
    #: Spoken of, not found: a risk, a likeness, a test's purpose, a jar's label.
    ASIDE = 64
    #: Comes with `SUSPECTED` where it is a clinician's question, such as "rule out".
    ASKED = 128


#: A word with any of these is no finding.
NO_FINDING = 255 - Assertion.HEDGED.value
_QUESTION = Assertion.SUSPECTED | Assertion.ASKED
_SEEN = "identified|seen|present|found|detected|noted|observed|evident|appreciated|demonstrated|apparent|recognized"

# Phrases are separated by commas. `a|b` is either word, and `_` is no word. The longest phrase wins.

#: These speak of what follows.
FORWARD = {
    Assertion.DENIED: """no, not, nor, neither, never, nothing, without, nil, none of, w o,
        _|is|are|was|were negative|neg for, free|clear|devoid|absence|lack of, free from, lacks, lacking,
        uninvolved|unaffected by, against, rather than, instead of, help|helps|helping _|to exclude, excludes,
        excluding, rules|ruling|ruled out, fail|fails|failed to, short of, unlike, no evidence, nem, 0|zero _|out of,
        no|without|nothing _|features|findings|evidence suspicious|suggestive|diagnostic|worrisome|concerning,
        not consistent|compatible|suggestive|suspicious|typical, not|nothing to suggest""",
    Assertion.EARLIER: """history|hx, h o, ho, pmh|pmhx|fhx, prior, previous, previously, past, status post, s p,
        known, treated|resected|operated|transplanted for, following, after, post, remote, follow up, followup, f u,
        surveillance, survivor, restaging, staging for|of, therapy|treatment|chemotherapy|radiotherapy|surgery for,
        patient|pt|man|woman|male|female|boy|girl|child|old|yo with|w|has|had, diagnosed with, mother, father, sister,
        brother, originally, died of, completed|completion _|of treatment|therapy|chemotherapy of""",
    Assertion.SUSPECTED: """possible, possibly, possibility, questionable, equivocal for,
        indeterminate|indefinite for, cannot|t _|entirely|completely|definitively|totally exclude|rule,
        can|could|do|does not exclude|rule, not _|entirely|completely|definitively exclude|rule,
        unable|difficult to exclude|rule, suggestive, suggests, suggest, suggesting, worrisome, concerning, concern,
        worry, may|might|could, is|are|be|been _|often|strongly|sometimes associated with, called, impression was|of,
        potentially, borderline for, not diagnostic, insufficient for|to, bordering on, approaching, verging on,
        raises|raising|raise, if, whether, would,
        this|these mutation|mutations|fusion|translocation|variant|abnormality|alteration is|are|has|have""",
    _QUESTION: """rule out, r o, ro, exclude, query, question, evaluate|evaluation|eval|assess|assessment|check for,
        workup|up for, clinically, clinical suspicion|concern|impression, radiologically, radiographically,
        imaging|mri|ct|mammogram|ultrasound|scan|endoscopically, referred|sent|submitted as|for, thought to""",
    Assertion.DIFFERENTIAL: """differential, differentials, differential diagnosis|diagnoses, ddx, versus, vs,
        considerations, consideration, we|i _|also considered,
        possibilities, distinguish, distinguished|distinction from|between""",
    Assertion.HEDGED: """apparent, apparently, appears, comparable|compatible|consistent with, c w, in keeping with,
        favor|favors|favored|favoring|favour|favours|favoured|favouring, most likely, presumed, probable, probably,
        suspect, suspected, suspicious, suspicion, typical of""",
    Assertion.ASIDE: """risk|risks, mimic|mimics|mimicking|mimicker, simulate|simulates|simulating, resembling,
        resemble|resembles, reminiscent, mistaken|confused for|with, labeled|labelled|designated,
        screening|screen for, incidence, develop|develops|developing, development of, precursor|precursors of|to,
        progress|progression to, predisposes|predisposition|predispose, prevention,
        patients|cases|individuals|women|people with|of, reported|described|occur|occurs in, can,
        protocol|checklist|template|panel|test|testing|stains|immunostains|criteria|threshold|marker|markers for,
        detect, detection of, search|searched|examined for, potential for, such as, e g, college of, committee on,
        department|director|professor of, journal, task force on, guideline|guidelines for|on, prone to,
        are upgraded to, chance of, low likelihood|probability of|that, main|common|leading cause of, causes include,
        intended|designed|validated for|to, misinterpreted|misdiagnosed|overdiagnosed as,
        negative result|results|biopsy|cytology|test does|do not _|entirely|completely exclude|rule|eliminate""",
}

#: These speak of what precedes.
BACKWARD = {
    Assertion.DENIED: f"""not|nor _|definitely|definitively|clearly|be {_SEEN}, not applicable|met|reached|supported,
        not confirmed|favored|favoured|fulfilled|represented|substantiated|established|shown, absent, excluded,
        _|been ruled out, is|are|was|were lacking|negative|missing, is|are|was|were not a feature, none|nil {_SEEN},
        unlikely, less likely, not increased, cannot be {_SEEN}|confirmed, could|can not be {_SEEN}|confirmed,
        no longer {_SEEN}, not been {_SEEN}, is|are all|both absent|lacking""",
    Assertion.EARLIER: """in _|complete remission, ago, by history, _|previously treated in, survivor, follow up,
        staging _|bone marrow|marrows, was|were reviewed for comparison""",
    Assertion.SUSPECTED: """cannot|t|not _|be _|entirely|completely|definitively|totally excluded|ruled,
        can|could not be _|entirely|completely|definitively|totally excluded|ruled,
        cannot|t|not _|be _|entirely|completely|definitively|totally ruled out,
        can|could not be _|entirely|completely|definitively|totally ruled out,
        is|remains _|a|also possible|possibility|concern, pending, indeterminate, equivocal, cannot,
        may|might|could|can, was _|a|the _|clinical concern|suspicion|impression""",
    _QUESTION: "to be excluded, to be ruled out, clinically, on imaging|ct|mri|ultrasound|mammogram|pet|endoscopy",
    Assertion.DIFFERENTIAL: "versus, vs, is|are|was|were _|also considered, in the differential",
    Assertion.HEDGED: "is|are favored|favoured|suspected|presumed|probable",
    Assertion.ASIDE: """risk, screening, screen, surveillance, protocol, checklist, panel, marker|markers, syndrome,
        center|centre|institute|hospital|registry|society|research|program|programme|clinic|foundation|committee,
        free, staging manual, gene|genes, predisposition, susceptibility, prevention, antigen, service,
        fish|mutation|ngs|flow panel, excision|resection scar""",
}

#: These deny a form's field when they are all of its answer, as in "Carcinoma: no".
ANSWERS = f"no, none, nil, negative|neg, uninvolved, n, n a, na, 0, false, no evidence, no|none _|evidence {_SEEN}"

#: These only look like the phrases above.
PSEUDO = """no special|specific type, not otherwise|further specified|classified, not elsewhere classified, not only,
    no doubt, without doubt, no change, not unlike, no longer, high|low|intermediate|standard|moderate risk,
    post cricoid|nasal|menopausal|auricular|pubertal, post transplant lymphoproliferative,
    post polycythemia|essential, may grunwald, risk group, as|the following,
    post treatment|therapy|chemotherapy|neoadjuvant|radiation, by _|the known|previously, by _|the patient s known,
    no significant change, graft versus|vs host"""

#: A heading of one word needs punctuation after it, and so does one that is in `WEAK_HEADINGS`.
HEADINGS = {
    Section.DIAGNOSIS: """diagnosis|diagnoses|dx, impression, conclusion|conclusions, interpretation, result|results,
        final, opinion, summary, report, cause of death,
        final|pathologic|pathological|pathology|histologic|histological diagnosis|diagnoses|dx,
        microscopic|cytologic|cytological|integrated|histopathologic|histopathological|anatomic diagnosis|diagnoses,
        final pathologic|pathological diagnosis, permanent _|section|sections diagnosis, permanent|permanents""",
    Section.ADDENDUM: """addendum|addenda|amendment, addendum|amended|revised|corrected diagnosis|report,
        supplemental|supplementary report|diagnosis""",
    Section.SYNOPTIC: """synoptic|synopsis, synoptic report|summary|data, _|cancer case summary, tumor summary,
        staging summary|information, histologic|histological|tumor|tumour type""",
    Section.COMMENT: "comment|comments|note|notes|discussion|remarks, diagnosis|diagnostic comment",
    Section.MICROSCOPIC: """microscopic|microscopy|micro|histology|immunohistochemistry|findings,
        microscopic description|examination|findings""",
    Section.GROSS: """gross|macroscopic|macroscopy|macro,
        gross|macroscopic description|examination|pathology|findings, summary of sections, section code,
        block|cassette|slide summary|key""",
    Section.SPECIMEN: """specimen|specimens|procedure|operation|panel,
        specimen|specimens|tissue _|s submitted|received""",
    Section.HISTORY: """history|hx|clinical|indication|indications|request, reason for,
        clinical history|hx|information|data|details|diagnosis|diagnoses|dx|impression|notes|note|summary|findings,
        test|tests requested|ordered,
        preoperative|postoperative|operative|preop|postop|op|referring|admitting|provisional diagnosis|diagnoses|dx,
        pre|post operative|op diagnosis|diagnoses|dx, preop|postop, pre|post op,
        family|medical|patient|relevant history, clinical indication,
        previous|prior|outside diagnosis|diagnoses|pathology|histology|cytology|results, imaging|radiology|pmh""",
    Section.FROZEN: """frozen|fs|intraoperative, frozen section|sections, frozen section diagnosis|diagnoses|dx,
        fs dx|diagnosis, intraoperative|preliminary consultation|consult|diagnosis|interpretation""",
    Section.BOILERPLATE: """disclaimer|references|reference|methodology|method|methods|limitations|background,
        this|these test|tests was|were developed|performed, performance characteristics, educational note""",
}
WEAK_HEADINGS = """frozen section|sections, histologic|histological|tumor|tumour type, pre|post op, reason for,
    microscopic|gross examination|findings, specimen|specimens|tissue _|s submitted|received, clinical findings"""

#: The kinds of word. A word may be of several.
NOUN, FEATURE, MARGIN, DANGLING, FOLLOWING, OR, AND, LINK, TAIL = (1 << bit for bit in range(9))
VERB, TURN, PROCEDURE, NUMBER, YEAR, PRESENT, SEE, YES, MODIFIER, FOR = (1 << bit for bit in range(9, 19))
_WORDS = {
    # The head of a disease's name.
    NOUN: """tumor tumors tumour tumours malignancy malignancies cancer cancers neoplasm neoplasms atypia disease
        lesion lesions metastasis metastases mets carcinoid syndrome disorder dcis lcis scc bcc gist ca
        aml cll cml mds mpn""",
    # Something that a tumour may lack and still be one.
    FEATURE: """invasion necrosis extension mitoses mitosis ulceration regression mutation mutations expression
        staining amplification rearrangement fusion deletion codeletion loss differentiation effect permeation emboli
        spread perforation calcification calcifications microcalcifications hemorrhage anaplasia keratinization lvi
        pni er pr her2 alk egfr kras braf idh1 idh p16 p53 mycn receptor receptors ebv hpv response capsule activity
        therapy treatment pylori inflammation organisms stones""",
    MARGIN: "margin margins node nodes ln lns edge edges ink inked",
    # A clause does not end with these, nor start with the next.
    DANGLING: "of for with or and nor the is are was were to by an without from than vs versus non any be not",
    FOLLOWING: f"of for with or and nor is are was were by than be situ evidence pylori {_SEEN}",
    # Nor does it end with these, unless they are a field's answer.
    MODIFIER: "no residual recurrent invasive metastatic malignant definite significant exclude out support suggest",
    FOR: "for",
    OR: "or nor",
    AND: "and",
    # These carry a phrase on after its head.
    LINK: "of by for in at within including to from",
    TAIL: f"""criteria diagnosis dx situ deposit deposits focus foci cells cell component components involvement
        infiltrate infiltration features elements type score grade stage is are was were has have been {_SEEN} also
        therefore itself""",
    VERB: """is are shows show showing reveals reveal revealing demonstrates demonstrate contains containing confirm
        confirms disclose discloses harbors harbours present positive""",
    # These end any phrase's reach.
    TURN: "but however except although though whereas while now instead yet apart aside besides which incidental",
    PROCEDURE: """biopsy biopsies bx excision exc resection core cores curettage curettings aspirate aspiration fna
        shave punch explant smear washings brushings brushing fluid leep cone turp turbt dissection""",
    # These end the reach of "previous" and its like.
    PRESENT: "residual recurrent persistent site cavity changes scar current currently this new adjacent block",
    SEE: "see per this above below",
    YES: "yes y present positive identified",
}
_NOUN = re.compile(r"(?<=...)(omas?|omata|emia|plasia|itis|osis)$")
_PROCEDURE, _YEAR = re.compile(r"(?<=..)(ectomy|oscopy)$"), re.compile(r"(19[6-9]|20[0-4])\d")
#: A word that is not listed is of no kind unless it has one of these.
_TELLTALE = re.compile(r" \d|oma|emia|plasia|itis|osis|ectomy|oscopy")
_KINDS: dict[str, int] = {}
for _kind, _words in _WORDS.items():
    _KINDS |= {word: _KINDS.get(word, 0) | _kind for word in re.split(r"[\s|]+", _words)}


def kinds_of(words: list[str]) -> Ints:
    return applied(kind_of, words, among(_KINDS, words) | having(_TELLTALE, words))


def kind_of(word: str) -> int:
    if kind := _KINDS.get(word):
        return kind
    kind = NOUN if _NOUN.search(word, len(word) - 6) else PROCEDURE if _PROCEDURE.search(word, len(word) - 6) else 0
    return kind | NUMBER | YEAR * bool(_YEAR.fullmatch(word)) if word[:1].isdecimal() else kind


def phrases(listed: str) -> Iterator[tuple[str, ...]]:
    for pattern in listed.split(","):
        for words in product(*(choice.split("|") for choice in pattern.split())):
            yield tuple(word for word in words if word != "_")
