"""HL7 v2 ORU^R01 messages, as laboratories send them to registries. `docs/epath.md` says what maps to what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pathcoder.ingest.headers import LABORATORY
from pathcoder.ingest.readers.entry import Entry
from pathcoder.ingest.readers.epath import COMMENTS, SECTIONS, SYNOPTIC, Section, date_cells, report_text
from pathcoder.ingest.readers.hl7_fields import Segment
from pathcoder.ingest.readers.hl7_messages import CUT_OFF, HEADER, LEAD, Message, messages
from pathcoder.support.errors import InputError

_SECTIONS = {code: section for section in SECTIONS for code in section.codes}
#: Kinds of patient id, the best first: medical record, patient internal, patient external, local registry.
_ID_KINDS = ("MR", "PI", "PT", "LR")
#: Kinds of OBX-5.
_CODED = frozenset({"CE", "CWE", "CNE", "CF"})
_ATTACHED = frozenset({"ED", "RP"})
_PERSONAL = frozenset({"PN", "XPN", "CN", "XCN", "AD", "XAD", "TN", "XTN", "CX"})
#: OBX-11 of a result that is deleted, or was sent for the wrong patient.
_WITHDRAWN = frozenset("DW")
_STATUS = 11
#: The statuses of a correction, by their segment and field. An order's `M` is one that is not final yet.
_CORRECTED = (("OBR", 25, ("C", "M")), ("OBX", _STATUS, ("C",)))


def looks_like_hl7(start: str) -> bool:
    """Whether a file that starts like this is HL7."""
    return bool(HEADER.match(start.lstrip(LEAD)))


def hl7_entries(name: str, lines: Iterable[str]) -> Iterator[Entry]:
    """An entry for each accession of each message, and one for each sign of damage between messages."""
    found = False
    for message in messages(lines):
        for entry in _entries(message):
            found = True
            yield entry
    if not found:
        raise InputError(f"{name}: holds no ORU^R01 message; export the pathology reports again")


@dataclass
class _Order:
    """An OBR with what follows it, and with any later OBR of the same accession."""

    patient: Segment | None
    accession: str
    segments: list[Segment] = field(default_factory=list)

    def named(self, name: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.name == name]


def _entries(message: Message) -> Iterator[Entry]:
    if not message.segments:
        yield Entry(message.place, {"text": ""}, problem=message.problem)
        return
    header = message.segments[0]
    kind = header.value(9)
    if kind == "ACK":  # a capture holds both sides of the conversation
        return
    if kind not in ("ORU", ""):
        yield Entry(message.place, {"text": ""}, problem="is not a result (MSH-9 is not ORU); export ORU^R01 only")
        return
    orders = _orders(message.segments)
    if not orders:
        problem = message.problem or "has no OBR segment, so it was cut off or is not a report; export it again"
        yield Entry(message.place, {"text": ""}, problem=problem)
    for number, order in enumerate(orders, 1):
        entry = Entry(
            f"{message.place}, order {number}" if len(orders) > 1 else message.place,
            {"text": "", "report_id": order.accession, "patient_id": _patient_id(order), "registry": header.value(6)},
            {LABORATORY: header.value(4)} if header.value(4) else {},
            message.problem,
            stated=[(LABORATORY, header.value(4)), ("sex", order.patient.value(8) if order.patient else "")],
            corrects=any(it.value(at) in statuses for name, at, statuses in _CORRECTED for it in order.named(name)),
        )
        dates, entry.age_problem = date_cells(_collected(order), order.patient.value(7) if order.patient else "")
        entry.cells |= dates
        try:
            if order.segments[-1] is message.segments[-1]:
                _require_whole(message)
            if not entry.problem:
                entry.cells["text"] = _text(order)
        except ValueError as error:
            entry.problem = entry.problem or str(error)
        yield entry


def _orders(segments: list[Segment]) -> list[_Order]:
    """A narrative and its synoptic report come as several OBR with one accession, and are one report."""
    orders: dict[tuple[int, str | int], _Order] = {}
    patient = order = None
    patients = 0
    for segment in segments:
        if segment.name == "PID":
            patient, order = segment, None
            patients += 1
        elif segment.name == "OBR":
            accession = segment.value(3) or segment.value(2)
            order = orders.setdefault((patients, accession or len(orders)), _Order(patient, accession))
        elif segment.name == "OBX" and order is None and _section(segment) is not SYNOPTIC:
            order = orders[patients, len(orders)] = _Order(patient, "")  # its OBR is lost, which `_text` reports
        if order:
            order.segments.append(segment)
    return list(orders.values())


def _require_whole(message: Message) -> None:
    """HL7 has no mark for the end of a message, but every result has a status and every order a result."""
    last = message.segments[-1]
    if last.name == "DSC":
        raise ValueError("goes on in another message (it has a DSC segment); export each report as one message")
    if last.name in ("ORC", "OBR"):
        raise ValueError(f"ends with an order that has no result, {CUT_OFF}")
    if last.name == "OBX" and not last.value(_STATUS):
        statuses = any(segment.value(_STATUS) for segment in message.segments if segment.name == "OBX")
        if not message.ended or (statuses and len(last.fields) <= _STATUS):
            raise ValueError(f"ends before the status (OBX-11) of its last result, {CUT_OFF}")


def _collected(order: _Order) -> str:
    dates = [segment.value(7) for segment in order.named("OBR")]
    dates += [segment.value(17).partition("&")[0] for segment in order.named("SPM")]
    return next(filter(None, dates), "")


def _patient_id(order: _Order) -> str:
    """The best kind in PID-3, or in the older PID-2 and PID-4. It is never a social security number."""
    if not (patient := order.patient):
        return ""
    listed = patient.components(3)
    ids = [*listed, *patient.components(2), *patient.components(4)]
    secret = {patient.value(19), *(one.get(1) for one in ids if one.get(5) == "SS")}
    ranked = [one for kind in _ID_KINDS for one in ids if one.get(5) == kind] + listed
    return next((one[1] for one in ranked if 1 in one and one[1] not in secret), "")


def _section(result: Segment) -> Section:
    """OBX-3 has a code, and may have a second one in another system."""
    return _SECTIONS.get(result.value(3).upper()) or _SECTIONS.get(result.value(3, 4).upper()) or SYNOPTIC


def _text(order: _Order) -> str:
    if not order.named("OBR"):
        raise ValueError("has results before any OBR segment, so that is missing or damaged; export it again")
    if not order.named("OBX"):
        raise ValueError("has no result (OBX), so it was cancelled or cut off; leave it out, or export it again")
    sections: defaultdict[Section, list[str]] = defaultdict(list)
    asked, attached, withdrawn = "", False, False
    for segment in order.segments:
        if segment.name in ("OBR", "OBX"):
            withdrawn = segment.name == "OBX" and segment.value(_STATUS) in _WITHDRAWN
        if withdrawn:
            continue
        if segment.name == "NTE":
            sections[COMMENTS].append(segment.text(3))
        elif segment.name == "OBX":
            attached |= segment.value(2) in _ATTACHED
            section, answer = _section(segment), _answer(segment)
            # A narrative under a laboratory's own code has an OBX for each line, and is named once.
            if section is SYNOPTIC and (question := _question(segment)) != asked:
                if not answer:
                    continue
                asked, answer = question, f"{question}: {answer}" if question else answer
            sections[section].append(answer)
    text = report_text(sections)
    if attached and not text.strip():
        raise ValueError("has its report only as an attachment, such as a PDF; ask the laboratory for the text")
    return text


def _question(result: Segment) -> str:
    question = _words(result.components(3)[0])
    return "" if question.casefold() == "header" else question.rstrip(": ")


def _answer(result: Segment) -> str:
    kind, units = result.value(2).upper(), result.value(6)
    if len(kind) > 3:
        raise ValueError(f"the OBX on line {result.line} has no value type in OBX-2, so it is damaged; export it again")
    if kind in _ATTACHED or kind in _PERSONAL:
        return ""
    if kind in _CODED:
        return "; ".join(filter(None, map(_words, result.components(5))))
    if kind in ("NM", "SN"):
        number = "; ".join("".join(parts.values()) for parts in result.components(5))
        return f"{number} {units}" if number and units else number
    if units and len(result.fields) > _STATUS + 1 and len(result.value(_STATUS)) != 1:
        problem = "has a field separator inside its text, which would cut the text short"
        raise ValueError(f"the OBX on line {result.line} {problem}; have the sender escape it as \\F\\")
    return result.text(5)


def _words(coded: dict[int, str]) -> str:
    """A coded value's name and what was typed beside it, or its code if it has neither."""
    words = dict.fromkeys(filter(None, (coded.get(2) or coded.get(5), coded.get(9))))
    return ", ".join(words) or coded.get(1) or coded.get(4, "")
