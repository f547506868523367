"""The blend: networks, a linear model, term evidence and the other task's answer, as one distribution over codes.

A code's logit is a weighted sum of features, with the same weights for every code. So a few hundred validation
reports fit them, and what they show about common codes carries over to codes with few reports or none.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import AliasChoices, Field, PositiveFloat

from pathcoder.corpus.store import MISSING, Column, classes_of, labelled
from pathcoder.learners.blend.belief import Belief
from pathcoder.learners.blend.conditional_logit import Choices, fit_weights, shortlist
from pathcoder.learners.blend.confidence import FirstCodes, fitted
from pathcoder.learners.blend.features import Candidates, Partnership, TaskScores
from pathcoder.learners.blend.habits import Habits
from pathcoder.learners.blend.small_counts import suppress_small
from pathcoder.learners.blend.starting_weights import FIRM, STATED, Start, starting_weights
from pathcoder.learners.blend.term_evidence import MatchSettings, TermEvidence
from pathcoder.support.arrays import Floats, Ints, State, log_softmax, positions
from pathcoder.support.settings import Settings
from pathcoder.text.diagnosis.stated import Stated
from pathcoder.text.tokenized import Tokenized, blocks

#: A blend has two dozen weights, so more validation reports than this would only cost time and memory.
MOST_VALIDATION = 20_000


class BlendSettings(Settings):
    """The blend's ingredients. One that is on but has no input is left out."""

    linear: bool = True
    #: Matches of the codes' whole names.
    names: bool = True
    #: Matches of the words that set a name apart from its family's.
    short_names: bool = True
    #: The share of a name's words that are anywhere in the report.
    coverage: bool = True
    #: Read what a report states by the names that ship with the product, and by the job's terms.
    shipped_names: bool = True
    #: Propose codes that have a name but no training report.
    unseen_codes: bool = True
    #: Share probability among codes with the same first three characters.
    hierarchy: bool = True
    #: Let site and histology constrain each other.
    partner: bool = True
    #: The weights that the fit starts from; see `starting_weights`. "auto" is "neutral" with enough validation reports.
    start: Start = "auto"
    #: How firmly the weights keep to where they start. By default loosely to a neutral start, and firmly to others.
    penalty: PositiveFloat | None = Field(default=None, validation_alias=AliasChoices("penalty", "pull"))
    #: Subtract this much of the log prior, which trades micro F1 for macro F1.
    prior_adjustment: float = Field(default=0.0, ge=0, le=1)
    match: MatchSettings = MatchSettings()

    @property
    def pull(self) -> float | None:
        return self.penalty

    @property
    def uses_terms(self) -> bool:
        return self.names or self.short_names or self.coverage

    @property
    def reads_diagnosis(self) -> bool:
        return self.shipped_names and self.uses_terms


class Inputs(NamedTuple):
    """All that a blend reads about `rows`. Each model's scores have a row for each of them."""

    reports: Tokenized
    rows: Ints
    own: TaskScores
    #: The outputs for the other task: site for histology, and histology for site.
    partner: TaskScores | None = None
    stated: Stated | None = None

    def take(self, chosen: Ints | slice) -> "Inputs":
        partner = self.partner.take(chosen) if self.partner else None
        stated = self.stated.take(chosen) if self.stated else None
        return Inputs(self.reports, self.rows[chosen], self.own.take(chosen), partner, stated)


@dataclass(frozen=True)
class Blend:
    """One task's fitted blend."""

    settings: BlendSettings
    evidence: TermEvidence | None
    own: Candidates
    #: With no codes, if there is no partner.
    partner: Candidates
    #: Training reports by [partner's code, own code].
    pairs: Ints
    #: By feature.
    weights: dict[str, float]
    #: If it reads what reports state.
    belief: Belief | None = None
    #: By sign, the weights that correct its first code's probability. It needs a `belief`.
    confidence: dict[str, float] = field(default_factory=dict)

    @property
    def codes(self) -> list[str]:
        """The answers, sorted: the training classes, the models' classes and the codes with a name."""
        return self.belief.codes if self.belief else self.own.codes

    @classmethod
    def fit(
        cls,
        settings: BlendSettings,
        labels: Column,
        training: Ints,
        validation: Inputs,
        evidence: TermEvidence | None = None,
        partner_labels: Column | None = None,
        earlier: "Blend | None" = None,
        belief: Belief | None = None,
        fewest: int = 1,
    ) -> Self:
        """Count labels in `training` and fit the weights on `validation`, which no model may have trained on.

        After fine-tuning, `earlier` is the first model's blend. Its counts are added, and its weights are the defaults.
        No count under `fewest` is kept exactly.
        """
        if not settings.uses_terms or not (evidence and evidence.codes):
            evidence = None
        named = evidence.codes if evidence and settings.unseen_codes else []
        own = _candidates(labels, training, validation.own, named, earlier.own if earlier else None)
        partner, pairs = Candidates([], np.zeros(0, np.int64)), np.zeros((0, len(own.codes)), np.int64)
        if settings.partner and partner_labels and validation.partner:
            partner = _candidates(
                partner_labels, training, validation.partner, [], earlier.partner if earlier else None
            )
            both = np.stack([labelled(partner_labels, training, partner.codes), labelled(labels, training, own.codes)])
            pairs = np.zeros((len(partner.codes), len(own.codes)), np.int64)
            np.add.at(pairs, tuple(both[:, (both >= 0).all(axis=0)]), 1)
            if earlier:
                places = positions(earlier.partner.codes, partner.codes), positions(earlier.own.codes, own.codes)
                pairs[np.ix_(*places)] += earlier.pairs
        if belief:
            habits = Habits.empty(belief.habits.stated_codes, own.codes)
            for counted in filter(None, [belief, earlier.belief if earlier else None]):
                habits.add(counted.habits)
            belief = replace(belief, habits=habits)
        of_belief = (habits.pairs, habits.reports, habits.named) if belief else ()
        for counts in (
            own.counts,
            partner.counts,
            pairs,
            *of_belief,
            *(evidence.counts().values() if evidence else ()),
        ):
            suppress_small(counts, fewest)
        self = cls(settings, evidence, own, partner, pairs, {}, belief)

        features, truth = list(self._features(validation.take(slice(0)))), labelled(labels, validation.rows, own.codes)
        defaults, penalty = starting_weights(
            settings.start, features, evidence.codes if evidence else [], sum(truth >= 0)
        )
        if earlier and earlier.weights.keys() == defaults.keys():
            defaults, penalty = {name: earlier.weights[name] for name in defaults}, FIRM
        self = replace(self, weights=defaults)
        choices = self._choices(validation, truth)
        if choices is None:
            return self
        weights = fit_weights(
            choices, np.array(list(defaults.values())), settings.penalty or max(penalty, STATED if belief else 0)
        )
        return replace(self, weights=dict(zip(defaults, weights.tolist(), strict=True)))

    def with_confidence(self, start: dict[str, float], labels: Column, validation: Inputs) -> Self:
        """Fit the correction of its first code's probability. A label that it cannot give counts as an error."""
        usable, parts = np.flatnonzero(labels.codes[validation.rows] != MISSING), []
        for block in blocks(len(usable)):
            answers = self.first_codes(some := validation.take(usable[block]))
            right = answers.probabilities.argmax(axis=1) == labelled(labels, some.rows, self.codes)
            parts.append(answers.choices(list(start), right))
        return replace(self, confidence=fitted(start, parts))

    def log_probabilities(self, inputs: Inputs) -> Floats:
        """[rows, codes]. No report's result depends on the others."""
        result = np.empty((len(inputs.rows), len(self.codes)), np.float32)
        for block in blocks(len(inputs.rows)):
            some = inputs.take(block)
            if not (self.belief and some.stated):
                result[block] = self.by_models(some)
            elif self.confidence:
                result[block] = np.log(self.first_codes(some).corrected(self.confidence) + 1e-30)
            else:
                result[block] = np.log(self.belief.mixed(some.stated, np.exp(self.by_models(some))) + 1e-30)
        return result

    def first_codes(self, inputs: Inputs) -> FirstCodes:
        if not (self.belief and inputs.stated):
            raise ValueError("only a blend that reads what reports state can correct its confidence")
        by_members = self.own.pool(inputs.own).probabilities
        return FirstCodes.of(self.belief, inputs.stated, np.exp(self.by_models(inputs)), by_members)

    def by_models(self, inputs: Inputs) -> Floats:
        """Log-probabilities of `own.codes`, before the report's own words have their share."""
        features = self._features(inputs)
        return log_softmax(self._logits(features) - self.settings.prior_adjustment * features["prior"])

    def state(self) -> State:
        """The term evidence is part of it. The networks and the linear model are not."""
        terms = self.evidence.state() if self.evidence else {}
        return {
            "settings": [self.settings.model_dump_json()],
            "codes": self.own.codes,
            "counts": self.own.counts,
            "partner_codes": self.partner.codes,
            "partner_counts": self.partner.counts,
            "pairs": self.pairs,
            "features": list(self.weights),
            "weights": np.array(list(self.weights.values())),
            **({"confidence": self.confidence} if self.confidence else {}),
            **{f"belief_{key}": value for key, value in (self.belief.state() if self.belief else {}).items()},
            **{f"terms_{key}": value for key, value in terms.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        terms, belief = (
            {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}
            for prefix in ("terms_", "belief_")
        )
        return cls(
            BlendSettings.model_validate_json(state["settings"][0]),
            TermEvidence.from_state(terms) if terms else None,
            Candidates(list(state["codes"]), state["counts"]),
            Candidates(list(state["partner_codes"]), state["partner_counts"]),
            state["pairs"],
            dict(zip(state["features"], state["weights"].tolist(), strict=True)),
            Belief.from_state(belief, list(state["codes"])) if belief else None,
            state.get("confidence", {}),
        )

    def _logits(self, features: dict[str, Floats]) -> Floats:
        """A feature that is newer than the blend has no weight, and so no say."""
        if not features.keys() >= self.weights.keys():
            raise ValueError("a blend needs the same kinds of input that it was fitted with")
        logits = np.zeros_like(features["network"])
        for name, weight in self.weights.items():
            logits += weight * features[name]
        return logits

    def _choices(self, inputs: Inputs, truth: Ints) -> Choices | None:
        """The reports whose label is a candidate, if any, with their codes ranked by the present weights."""
        usable = np.flatnonzero(truth >= 0)
        usable, random = usable[:: len(usable) // MOST_VALIDATION + 1], np.random.default_rng(0)
        parts = []
        for block in blocks(len(usable)):
            features = self._features(inputs.take(usable[block]))
            parts.append(shortlist(list(features.values()), self._logits(features), truth[usable[block]], random))
        return Choices(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def _features(self, inputs: Inputs) -> dict[str, Floats]:
        """Each is [rows, codes], or [codes]."""
        settings, counts = self.settings, self.own.counts.astype(np.float32)
        own = inputs.own if settings.linear or not inputs.own.networks else TaskScores(inputs.own.networks)
        pooled = self.own.pool(own)
        family = self.own.by_family(pooled.probabilities)
        features = {
            "network": pooled.network,
            # Past a point, a network's certainty that a code is wrong means little.
            "network_floored": np.log(np.exp(pooled.network) + np.float32(np.exp(-6))),
            "linear": pooled.linear,
            "prior": np.log(np.maximum(counts, 1)),
            "unseen": (~pooled.known).astype(np.float32),
        }
        if settings.hierarchy:
            features["family"] = np.log(family + 1e-3)
            features["family_rare"] = features["family"] / np.sqrt(1 + counts)
        if inputs.partner and self.pairs.any():
            features |= self._partnership.features(inputs.partner)
        if self.evidence:
            wanted = {"named": settings.names, "short": settings.short_names, "covered": settings.coverage}
            for name, values in self.evidence.features(inputs.reports, inputs.rows).items():
                if wanted[name.partition("_")[0]]:
                    features[name] = np.where(self._named >= 0, values.take(self._named, axis=1), np.float32(0))
            if settings.coverage:
                features["covered_family"] = features["covered"] * family
        if self.belief and inputs.stated:
            features |= self.belief.habits.features(inputs.stated)
        return features

    @cached_property
    def _partnership(self) -> Partnership:
        return Partnership(self.own, self.partner, self.pairs)

    @cached_property
    def _named(self) -> Ints:
        """Each code's column in the term evidence, or -1."""
        return positions(self.own.codes, self.evidence.codes if self.evidence else [])


def _candidates(
    labels: Column, training: Ints, given: TaskScores, named: list[str], earlier: Candidates | None
) -> Candidates:
    known = {code for model in given.models for code in model.classes}
    codes = sorted({*classes_of(labels, training), *known, *named, *(earlier.codes if earlier else [])})
    counts = np.bincount(labelled(labels, training, codes) + 1, minlength=len(codes) + 1)[1:]
    if earlier:
        counts[positions(earlier.codes, codes)] += earlier.counts
    return Candidates(codes, counts)
