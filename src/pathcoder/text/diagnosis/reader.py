"""Reading reports' diagnoses: the names are found, weighed by their place, and settled against each other."""

from collections.abc import Sequence

import numpy as np

from pathcoder.codes import knowledge
from pathcoder.support.arrays import Floats, Ints
from pathcoder.text import structure
from pathcoder.text.diagnosis.histologies import BEHAVIORS, Histologies
from pathcoder.text.diagnosis.name_list import NameList
from pathcoder.text.diagnosis.sites import SIDES, Sites
from pathcoder.text.diagnosis.stated import Said, Stated
from pathcoder.text.diagnosis.weighing import FOR_HISTOLOGY, FOR_SITE, Statements, weights_of
from pathcoder.text.mentions import Mentions, NameFinder
from pathcoder.text.tokenized import Span, Tokenized, blocks

TASKS = ("histology", "subsite", "site", "behavior", "laterality")
#: Raise this when the rules here, or those of `structure` or `mentions`, would read a report differently.
VERSION = 1


def reader_digest() -> list[object]:
    """What a blend that reads diagnoses is named by."""
    return [VERSION, knowledge.digest()]


class DiagnosisReader:
    def __init__(self, names: NameList) -> None:
        self.names, self._histologies = names, Histologies(names)
        self._sites = sites = Sites(names, self._histologies.entities)
        self._tumours = NameFinder([name for name, _ in names.histologies])
        self._places = NameFinder([name for name, _ in names.sites], [code for _, code in names.sites])
        self.codes = dict(
            zip(TASKS, (self._histologies.codes, sites.codes, sites.organs, BEHAVIORS, SIDES), strict=True)
        )
        self._narrows = {task: np.zeros((len(codes),) * 2, bool) for task, codes in self.codes.items()}
        self._narrows |= {"histology": self._histologies.narrows, "subsite": sites.narrows}
        self._narrows["site"][np.isin(sites.organs, ["C76", "C80"])] = True

    def read(self, reports: Tokenized, rows: Ints) -> dict[str, Stated]:
        """By task. A report's result does not depend on the others."""
        parts = zip(*(self._read(reports, rows[block]) for block in blocks(max(len(rows), 1))), strict=True)
        said = (Said(*map(np.concatenate, zip(*own, strict=True))) for own in parts)
        lengths = reports.offsets[rows + 1] - reports.offsets[rows]
        return {
            task: Stated(self.codes[task], *own, lengths, self._narrows[task])
            for task, own in zip(TASKS, said, strict=True)
        }

    def spans(self, reports: Tokenized, rows: Ints, task: str, codes: Sequence[str]) -> list[list[Span]]:
        """Where each report names its code. A subsite is named by its organ too."""
        if task in ("subsite", "site"):
            found, by_section, named = self._places.find(reports, rows), FOR_SITE, [it for _, it in self.names.sites]
        else:
            found, by_section = self._tumours.find(reports, rows), FOR_HISTOLOGY
            named = [it.behavior if task == "behavior" else it.histology for _, it in self.names.histologies]
        weights, spans = weights_of(found, by_section) * (found.nested == 0), [set[Span]() for _ in rows]
        for report, name, start, end, weight in zip(*(own.tolist() for own in (*found[:4], weights)), strict=True):
            code, said = codes[report], named[name]
            if weight and (code == said or (code[0] == "C" and (code[:3] == said or said[:3] == code))):
                spans[report].add(Span(start, end, weight))
        return [list({span[:2]: span for span in sorted(own)}.values()) for own in spans]

    def _read(self, reports: Tokenized, rows: Ints) -> tuple[Said, ...]:
        """In the order of `TASKS`."""
        text, histologies, sites = Statements(structure.read(reports, rows)), self._histologies, self._sites
        named, placed = self._tumours.within(text.text), self._places.within(text.text)
        entity = histologies.named[named.name]
        weights = weights_of(named, FOR_HISTOLOGY) * text.centrality(named, entity) * histologies.trust[named.name]
        nearness, secondary = text.nearness(named, weights * histologies.rank[entity])
        bearing = weights_of(placed, FOR_SITE) * text.bearing(placed, nearness, secondary)
        places = text.gathered(placed, sites.named[placed.name], bearing, len(sites.codes)).by(
            np.arange(len(sites.codes))
        )

        weights = self._at_its_site(text, named, weights, places.strength)
        entities = histologies.chosen(text.gathered(named, entity, weights, len(histologies.entities)))
        subsites = sites.subsites(places, entities, text.only_metastases(named, weights))
        behaviors = histologies.behaviors(text, entities)
        sides = sites.sides(text, nearness, subsites)
        return entities.by(histologies.histology), subsites, subsites.by(sites.organ), behaviors, sides

    def _at_its_site(self, text: Statements, named: Mentions, weights: Floats, places: Floats) -> Floats:
        """Where one name has several meanings, the one that suits the report's site counts."""
        entity, plainest = self._histologies.named[named.name], places.max(axis=1, keepdims=True)
        places = places / np.maximum(plainest, 1e-9)
        places = np.maximum(places, self._sites.of_organ(places) / 2)
        size = len(self._sites.usual)
        pairs, pair = np.unique(named.report.astype(np.int64) * size + entity, return_inverse=True)
        suits = np.minimum(2 * (places[pairs // size] * self._sites.usual[pairs % size]).max(axis=1, initial=0), 1)[
            pair
        ]
        fit = np.where(plainest[named.report, 0] > 0, 0.6 + 0.4 * suits, 0.9)
        weights = weights * np.where(np.take(self._sites.anywhere, entity), 0.95, fit)
        first, last = text.span(named)
        span, best = np.unique(first * len(text.statement) + last, return_inverse=True)[1], np.zeros(len(weights))
        np.maximum.at(best, span, weights)
        return np.where(weights < best[span], weights / 4, weights)
