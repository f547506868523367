"""What is known of each code before any training: the lists in `names/`, read once."""

import csv
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from pathcoder.codes.iccc_names import subgroup_name
from pathcoder.codes.spellings import BEHAVIORS

_FOLDER = Path(__file__).with_name("names")


@dataclass(frozen=True)
class Entity:
    """A histology with one behavior."""

    histology: str
    behavior: str
    #: The first is for display.
    names: tuple[str, ...]
    #: Where it usually arises, as organs (`C50`) or subsites (`C220`). Empty for anywhere.
    sites: tuple[str, ...]
    #: None where the general rule holds: behaviors 2 and 3 are reportable, and 0 and 1 only within skull and spine.
    reportable: bool | None

    def arises_at(self, site: str) -> bool:
        """Whether an organ or a subsite is one of its usual ones."""
        return not self.sites or any(site.startswith(usual) or usual.startswith(site) for usual in self.sites)


@dataclass(frozen=True)
class Histology:
    code: str
    #: One for each behavior, the usual one first.
    entities: tuple[Entity, ...]

    @property
    def name(self) -> str:
        return self.entities[0].names[0]

    @property
    def behaviors(self) -> tuple[str, ...]:
        return tuple(entity.behavior for entity in self.entities)

    def arises_at(self, site: str) -> bool:
        return any(entity.arises_at(site) for entity in self.entities)


@dataclass(frozen=True)
class Site:
    """An organ (`C34`) or a subsite (`C341`). An organ's general words are not repeated under its subsites."""

    code: str
    #: The first is for display.
    names: tuple[str, ...]
    #: Whether a registry records its side.
    paired: bool
    #: `female`, `male` or empty.
    sex: str

    @property
    def name(self) -> str:
        return self.names[0]


@cache
def histologies() -> dict[str, Histology]:
    """By their four digits, in order."""
    entities: dict[str, list[Entity]] = {}
    for row in _rows("histology-*.tsv"):
        code, behavior = row["code"].split("/")
        usual = tuple(site for span in row["sites"].split() for site in _spelt_out(span))
        reportable = {"yes": True, "no": False, "": None}[row["reportable"]]
        entities.setdefault(code, []).append(Entity(code, behavior, _names(row), usual, reportable))
    return {code: Histology(code, tuple(entities[code])) for code in sorted(entities)}


@cache
def sites() -> dict[str, Site]:
    """Organs and subsites, by their codes."""
    rows = _rows("sites.tsv")
    return {row["code"]: Site(row["code"], _names(row), row["paired"] == "yes", row["sex"]) for row in rows}


@lru_cache(1 << 14)
def code_name(task: str, code: str | None, behavior: str | None = None) -> str | None:
    """None for a code that has none here, and for a class that is no code. A histology's goes by its behavior."""
    if task == "histology" and code and code in histologies():
        names = {entity.behavior: entity.names[0] for entity in histologies()[code].entities}
        general = histologies()[code].name.removeprefix("Invasive ")
        return names.get(behavior or "", general[0].upper() + general[1:])
    if task == "iccc":
        return subgroup_name(code)
    if task == "behavior":
        return BEHAVIORS.get(code or "")
    return sites()[code].name if task in ("subsite", "site") and code and code in sites() else None


def histology_names() -> list[tuple[str, Entity]]:
    """Every name, with what it names. A name comes twice only where the site decides."""
    return [(name, entity) for one in histologies().values() for entity in one.entities for name in entity.names]


def site_names() -> list[tuple[str, Site]]:
    return [(name, site) for site in sites().values() for name in site.names]


@cache
def more_specific() -> dict[str, list[str]]:
    """For each general histology, those that a report's wording may narrow it to."""
    spans = {row["code"]: [span.split("-") for span in row["specific"].split()] for row in _rows("general.tsv")}
    return {code: [it for it in histologies() if any(s[0] <= it <= s[-1] for s in own)] for code, own in spans.items()}


@cache
def digest() -> str:
    """Changes whenever the lists do."""
    return hashlib.sha256("".join(path.read_text("utf-8") for path in _files("*.tsv")).encode()).hexdigest()


def _files(pattern: str) -> list[Path]:
    return sorted(_FOLDER.glob(pattern))


def _rows(pattern: str) -> Iterator[dict[str, str]]:
    for path in _files(pattern):
        with path.open(encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")


def _names(row: dict[str, str]) -> tuple[str, ...]:
    return row["name"], *filter(None, row["synonyms"].split("; "))


def _spelt_out(span: str) -> list[str]:
    """`C40-C41` is `C40` and `C41`."""
    first, _, last = span.partition("-")
    return [f"C{number:0{len(first) - 1}}" for number in range(int(first[1:]), int((last or first)[1:]) + 1)]
