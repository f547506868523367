"""When two spellings are of one registry, one patient or one tumour."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from pathcoder.codes.missing import means_no_id

SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
#: What is typed for a patient whose number is not known.
_PLACEHOLDER = re.compile(
    r"(?:unknown|anonymous|pending|temp|no ?(?:id|mrn))(?: patient)?|"
    r"x{3,}|0{4,}|9{6,12}|999-99-9999|-1|-9+|#(?:VALUE|NULL)!",
    re.I,
)


@lru_cache(1 << 12)
def spelling_key(name: str | None) -> str:
    """Equal for a registry's or a laboratory's name in any letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split())


def first_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first that has its `spelling_key`."""
    first: dict[str, str] = {}
    return {name: first.setdefault(spelling_key(name), name) for name in names}


def is_placeholder(patient_id: str) -> bool:
    return means_no_id(patient_id) or bool(_PLACEHOLDER.fullmatch(patient_id))


def person_key(registry: str | None, patient_id: str | None, issuer: str | None) -> list[str] | None:
    """Equal for one person's reports. None without a patient's id."""
    return [spelling_key(registry), patient_id, spelling_key(issuer)] if patient_id else None


def tumor_key(tumor_id: str | None) -> str | None:
    """Tumours are numbered within a patient, so `01` and `1.0` are `1`."""
    return re.sub(r"^0+(?=.)|(?<=\d)\.0+$", "", tumor_id) if tumor_id else None
