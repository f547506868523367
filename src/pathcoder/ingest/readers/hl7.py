"""HL7 v2 ORU^R01 messages, as laboratories send them to registries. `docs/epath.md` says what maps to what."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pathcoder.ingest.headers import LABORATORY
from pathcoder.ingest.readers.entry import Entry
from pathcoder.ingest.readers.epath import SYNOPTIC, date_cells
from pathcoder.ingest.readers.hl7_fields import Segment
from pathcoder.ingest.readers.hl7_messages import CUT_OFF, HEADER, LEAD, Message, messages
from pathcoder.ingest.readers.hl7_patient import patient_number
from pathcoder.ingest.readers.hl7_text import STATUS, order_text, rejoin_text, section_of
from pathcoder.ingest.report import ISSUER
from pathcoder.support.errors import InputError

#: The statuses of a correction, by their segment and field. An order's `M` is one that is not final yet.
_CORRECTED = (("OBR", 25, ("C", "M")), ("OBX", STATUS, ("C",)))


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
    for segment in message.segments:
        rejoin_text(segment)
    orders, laboratory = _orders(message.segments), header.value(4)
    visits = {segment.value(19) for segment in message.segments if segment.name == "PV1"}
    if not orders:
        problem = message.problem or "has no OBR segment, so it was cut off or is not a report; export it again"
        yield Entry(message.place, {"text": ""}, problem=problem)
    for number, order in enumerate(orders, 1):
        patient, issuer = patient_number(order.patient, visits, f"{laboratory} {header.value(4, 2)}".strip())
        sex = order.patient.value(8) if order.patient else ""
        entry = Entry(
            f"{message.place}, order {number}" if len(orders) > 1 else message.place,
            {"text": "", "report_id": order.accession, "patient_id": patient, "registry": header.value(6)},
            {LABORATORY: laboratory} if laboratory else {},
            message.problem,
            stated=[(LABORATORY, laboratory), ("sex", sex), (ISSUER, issuer)],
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
        elif segment.name == "OBX" and order is None and section_of(segment) is not SYNOPTIC:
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
    if last.name == "OBX" and not last.value(STATUS):
        statuses = any(segment.value(STATUS) for segment in message.segments if segment.name == "OBX")
        if not message.ended or (statuses and len(last.fields) <= STATUS):
            raise ValueError(f"ends before the status (OBX-11) of its last result, {CUT_OFF}")


def _collected(order: _Order) -> str:
    dates = [segment.value(7) for segment in order.named("OBR")]
    dates += [segment.value(17).partition("&")[0] for segment in order.named("SPM")]
    return next(filter(None, dates), "")


def _text(order: _Order) -> str:
    if not order.named("OBR"):
        raise ValueError("has results before any OBR segment, so that is missing or damaged; export it again")
    if not order.named("OBX"):
        raise ValueError("has no result (OBX), so it was cancelled or cut off; leave it out, or export it again")
    return order_text(order.segments)
