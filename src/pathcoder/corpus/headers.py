"""The column headers that we recognise. Letter case, spaces and punctuation do not count."""

import re

_HEADERS = {
    "text": ("report text", "path report text", "pathology report text", "textPathFullText"),
    "report_id": ("recordDocumentId", "document id"),
    "patient_id": ("patientIdNumber", "patient number"),
    "tumor_id": ("tumour id", "tumorRecordNumber"),
    "registry": ("registryId",),
    "date": ("report date", "collection date"),
    "age": ("ageAtDiagnosis",),
    "site": ("primarySite", "icd_o_3_site", "topography"),
    "histology": ("histologicTypeIcdO3", "histologic type", "icd_o_3_histology", "morphology"),
    "behavior": ("behaviour", "behaviorCodeIcdO3", "behavior code"),
    "laterality": (),
}


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).casefold()


_FIELDS = {_plain(header): field for field, others in _HEADERS.items() for header in (field, *others)}


def field_of(header: str) -> str | None:
    """The field of `Report` that a column holds, or None for a further column."""
    return _FIELDS.get(_plain(header)) if len(header) < 80 else None
