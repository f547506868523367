"""The text of an HL7 order, from its results (OBX) and notes (NTE). None is lost, and none is made up."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pathcoder.ingest.decoding import encoding_of
from pathcoder.ingest.markup import RTF, with_line_breaks
from pathcoder.ingest.readers.epath import BESIDE_THE_FINDINGS, COMMENTS, SECTIONS, SYNOPTIC, Section, report_text
from pathcoder.ingest.readers.hl7_fields import Segment

STATUS = 11
_SECTIONS = {code: section for section in SECTIONS for code in section.codes}
#: Kinds of OBX-5. A person's name, address, telephone or id, or a date, is no part of the report.
_CODED = frozenset({"CE", "CWE", "CNE", "CF"})
_ATTACHED = frozenset({"ED", "RP"})
_PERSONAL = frozenset({"PN", "XPN", "CN", "XCN", "AD", "XAD", "TN", "XTN", "CX", "DT", "DTM", "TS", "TM", "DR"})
_PERSONAL_QUESTION = re.compile(
    r"(?<![a-z\d])(?:21112-8|birth.?date|date.of.birth|d\.?o\.?b|social.security|ssn|medical.record.(?:n\w+|#)|mrn|"
    r"patient(?:'s)?.(?:full |first |last )?(?:name|address|(?:tele)?phone|id))(?![a-z\d])",
    re.I,
)
#: OBX-11 of a result that is deleted, was sent for the wrong patient, is cancelled or was not asked for.
_WITHDRAWN = frozenset("DWXN")
_IS_STATUS = re.compile(r"[A-Z]|(?i:final|corrected|preliminary|amended)")
#: A PDF, TIFF, PNG, JPEG or RTF in Base64, and a further line of one.
_ENCODED_RTF = "e1xydGY"
_ENCODED = re.compile(rf"\s*(?:\S*\^)?(?:JVBERi0|SUkqA|iVBORw0|/9j/4|{_ENCODED_RTF})[\w+/=]{{12}}")
_MORE_ENCODED = re.compile(r"(?:[A-Za-z\d+/]{24,}|[A-Za-z\d+/]*=)=?\s*")
#: A sentence that only points to an attachment, or signs the report.
_POINTER = re.compile(
    r"\b(?:see|refer|view|open)\b.{0,40}\b(?:attach|enclos|pdf|scan|image|link|document)|\bsigned (?:out )?by|"
    r"\b(?:report|results?|pdf|document)\b.{0,20}\b(?:attach|enclos)|^\W*(?:attach\w+|pdf|scanned)(?: report)?\W*$",
    re.I,
)
#: Beside an attachment, fewer characters under a laboratory's own codes are a heading or a footer, unless so named.
_FOOTER, _OF_THE_FINDINGS = 200, re.compile(r"[^:]*(?:diagnos|interpret|impression|finding|histolog)", re.I)
#: NTE-4 to NTE-8: a kind of comment (HL7's table 0364), who entered it, and three dates.
_KIND_OF_NOTE = r"[PAG]I|[12GD]R|RE|(?i:comment|remark|note)s?|(?!10\^)\w*\^[^\0]*"
_AFTER_A_NOTE = re.compile(
    rf"(?:(?:{_KIND_OF_NOTE})(?:\0[^\0]*)?|\0\w*\^[^\0]*|[^\0]*\0[^\0]*(?=\0\d{{8}}))?(?:\0(?:\d{{8}}[-+.\d]*)?)*"
)


def rejoin_text(segment: Segment) -> None:
    """Put a text together again where its sender did not escape a field separator, if the later fields show where."""
    fields = segment.fields
    if segment.name == "NTE":
        ends = range(max(len(fields) - 7, 3), len(fields))
        segment.join(3, next((end for end in ends if _AFTER_A_NOTE.fullmatch("\0".join(fields[end + 1 :]))), 3))
    elif segment.name == "OBX" and any(fields[6:STATUS] + fields[STATUS + 1 :]):
        for status in range(STATUS, len(fields)):
            units, usual, flag, *rest = fields[status - 5 : status]
            if fields[status] in _WITHDRAWN and status > STATUS and not any(fields[6:status]):
                return  # it is a later field's own value
            if _IS_STATUS.fullmatch(fields[status].strip()) and len(flag) < 3 and not any([units, usual, *rest]):
                segment.join(5, status - 6)
                return


def section_of(result: Segment) -> Section:
    """OBX-3 has a code, and may have a second one in another system."""
    return _SECTIONS.get(result.value(3).upper()) or _SECTIONS.get(result.value(3, 4).upper()) or SYNOPTIC


def order_text(segments: Sequence[Segment]) -> str:
    """Raises `ValueError` with a message that is safe to print."""
    sections: defaultdict[Section, list[str]] = defaultdict(list)
    asked, attachments, kept = "", [], list(_standing(segments))
    if not any(segment.name == "OBX" for segment in kept):
        raise ValueError("was cancelled, or all its results were withdrawn; leave it out")
    for segment in kept:
        if segment.name == "NTE":
            sections[COMMENTS].append(segment.text(3))
        elif segment.value(2).upper() in _ATTACHED or _ENCODED.match(segment.text(5)):
            attachments.append(segment)
        elif not (attachments and _MORE_ENCODED.fullmatch(segment.text(5))):
            section, answer = section_of(segment), _answer(segment)
            # A narrative under a laboratory's own code has an OBX for each line, and is named once.
            if section is SYNOPTIC and (question := _question(segment)) != asked:
                if not answer:
                    continue
                asked, answer = question, f"{question}: {answer}" if question else answer
            sections[section].append(answer)
    if attachments and not _has_findings(sections, attachments):
        if not (texts := list(filter(None, map(_attached_text, attachments)))):
            raise ValueError("has its report only as an attachment, such as a PDF; ask the laboratory for the text")
        sections[SECTIONS[0]] += texts
    if RTF in (text := report_text(sections)):
        return text
    return report_text({section: list(map(with_line_breaks, lines)) for section, lines in sections.items()})


def _standing(segments: Sequence[Segment]) -> Iterator[Segment]:
    """The results and notes that are not withdrawn, and not of a cancelled order."""
    cancelled = withdrawn = False
    for segment in segments:
        if segment.name == "OBR":
            cancelled = withdrawn = segment.value(25).upper() == "X"
        elif segment.name == "OBX":
            withdrawn = cancelled or segment.value(STATUS).upper() in _WITHDRAWN
        if segment.name in ("OBX", "NTE") and not withdrawn:
            yield segment


def _has_findings(sections: dict[Section, list[str]], attachments: Sequence[Segment]) -> bool:
    said = {
        section: [line for line in lines if any(not _POINTER.search(it) for it in _sentences(line))]
        for section, lines in sections.items()
        if section not in BESIDE_THE_FINDINGS
    }
    answers = said.pop(SYNOPTIC, [])
    if any(section_of(own) in SECTIONS[:2] for own in attachments):
        said = {section: lines for section, lines in said.items() if section in SECTIONS[:2]}
    return any(said.values()) or sum(map(len, answers)) > _FOOTER or any(map(_OF_THE_FINDINGS.match, answers))


def _sentences(line: str) -> Iterator[str]:
    return filter(str.strip, re.split(r"(?<=\w{3})\.\s|\n", line))


def _attached_text(result: Segment) -> str:
    """That of an attachment in RTF, HTML or plain text."""
    parts = result.components(5)[0]
    if parts.get(1, "").startswith(_ENCODED_RTF):
        parts = {3: "RTF", 5: parts[1]}
    if not re.search(r"\b(?:RTF|X?HTML|PLAIN|TXT)\b", parts.get(3, ""), re.I):
        return ""
    if parts.get(4, "").upper() == "A":
        return result.text(5).split("^", 4)[-1]
    try:
        data = base64.b64decode("".join(parts.get(5, "").split()), validate=True)
        return data.decode(encoding_of(data))
    except ValueError:
        raise ValueError(f"the attachment on line {result.line} is damaged; export the message again") from None


def _question(result: Segment) -> str:
    question = _words(result.components(3)[0])
    return "" if question.casefold() == "header" else question.rstrip(": ")


def _is_narrative(result: Segment) -> bool:
    """Units, a range and flags follow a measurement, and no such text."""
    return result.value(2).upper() in ("TX", "FT", "ST", "") and bool(re.search(r"[^\W\d]{2}", result.text(5)))


def _answer(result: Segment) -> str:
    kind, units = result.value(2).upper(), result.value(6)
    if len(kind) > 3:
        raise ValueError(f"the OBX on line {result.line} has no value type in OBX-2, so it is damaged; export it again")
    if kind in _PERSONAL or (section_of(result) is SYNOPTIC and _PERSONAL_QUESTION.search(result.text(3))):
        return ""
    if kind in _CODED:
        return "; ".join(filter(None, map(_words, result.components(5))))
    if kind in ("NM", "SN"):
        number = "; ".join("".join(parts.values()) for parts in result.components(5))
        return f"{number} {units}" if number and units else number
    if kind == "ST" and " " in units and section_of(result) is SYNOPTIC and _IS_STATUS.fullmatch(result.value(STATUS)):
        return f"{result.text(5)} {result.text(6)}"
    if _is_cut(result):
        problem = "has a field separator inside its text, and that bar would cut the text short"
        raise ValueError(f"the OBX on line {result.line} {problem}; have the sender escape it as \\F\\")
    return result.text(5)


def _is_cut(result: Segment) -> bool:
    """Whether words stand in the fields after the text, and `rejoin_text` could not tell how many."""
    after = [field.strip() for field in result.fields[6 : STATUS + 1]]
    if _IS_STATUS.fullmatch(result.value(STATUS)) and "\n" not in after[-1]:
        return _is_narrative(result) and " " in result.fields[6]
    if _is_narrative(result) and any(after[:1]):
        return True
    is_measured = bool(result.text(5).strip()) and not _is_narrative(result) and " " not in "".join(after[:1])
    return any(len(field) > 2 and not _IS_STATUS.fullmatch(field) for field in after[2 * is_measured :])


def _words(coded: dict[int, str]) -> str:
    """A coded value's name and what was typed beside it, or its code if it has neither."""
    words = dict.fromkeys(filter(None, (coded.get(2) or coded.get(5), coded.get(9))))
    return ", ".join(words) or coded.get(1) or coded.get(4, "")
