"""Parts joined into a graph, each evaluated once for a batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pathcoder.corpus.labels import Task
from pathcoder.deploy.blend_parts import BlendPart, LinearPart
from pathcoder.deploy.network_parts import CnnPart, Engine, RecodePart, StackerPart
from pathcoder.deploy.part import Evidence, Outputs, Part
from pathcoder.deploy.stored import Stored
from pathcoder.support.arrays import Ints
from pathcoder.text.tokenized import Tokenized

_PHRASES = 3


@dataclass(frozen=True)
class Assembly:
    #: By name, each after those that it reads.
    parts: Mapping[str, Part]
    inputs: Mapping[str, Sequence[str]]

    def score(self, reports: Tokenized, rows: Ints) -> dict[str, Outputs]:
        """Every part's outputs."""
        outputs: dict[str, Outputs] = {}
        for name, part in self.parts.items():
            outputs[name] = part.score(reports, rows, [outputs[other] for other in self.inputs[name]])
        return outputs

    def phrases(self, reports: Tokenized, rows: Ints, task: Task, codes: Sequence[str]) -> list[list[str]]:
        """For each report, the few phrases that spoke most for its code, added up over the parts."""
        totals: list[Evidence] = [defaultdict(float) for _ in rows]
        for part in self.parts.values():
            for total, evidence in zip(totals, part.evidence(reports, rows, task, codes), strict=True):
                for span, weight in evidence.items():
                    total[span] += weight
        texts = (reports.tokens[reports.offsets[row] : reports.offsets[row + 1]] for row in rows)
        return [_strongest(total, text, reports.words) for total, text in zip(totals, texts, strict=True)]


def build_part(stored: Stored, engine: Engine, inputs: Sequence[Part] = ()) -> Part:
    match stored.kind:
        case "textcnn":
            return CnnPart(stored, engine)
        case "recode":
            return RecodePart(stored, engine)
        case "stacker":
            return StackerPart(stored)
        case "linear":
            return LinearPart(stored)
        case "blend":
            return BlendPart(stored, inputs)


def _strongest(evidence: Evidence, tokens: Ints, words: Sequence[str]) -> list[str]:
    """Spans that do not overlap, the strongest first."""
    phrases: list[str] = []
    taken: set[int] = set()
    for span in sorted(evidence, key=evidence.__getitem__, reverse=True):
        if evidence[span] <= 0 or len(phrases) == _PHRASES:
            break
        phrase = " ".join(words[token] for token in tokens[slice(*span)])
        if phrase and phrase not in phrases and taken.isdisjoint(range(*span)):
            phrases.append(phrase)
            taken.update(range(*span))
    return phrases
