"""An example learner: a frozen transformer makes a vector of each report, and a logistic regression codes it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field
from scipy.special import log_softmax

from pathcoder.api import InputError
from pathcoder.learners import (
    Cost,
    FitContext,
    Learner,
    MemberScores,
    MemberSpec,
    ModelState,
    Predictor,
    Reports,
    Runtime,
    Settings,
    Size,
)

if TYPE_CHECKING:
    from pathcoder_bert import Encoder

#: The inverse penalties that the validation reports choose among.
_COSTS = (0.01, 0.03, 0.1, 0.3)
#: For a word piece of the default encoder.
_OPERATIONS = 25e6


class MiniLmSettings(Settings):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    #: It reads this many word pieces, from a report's start.
    pieces: int = Field(default=256, ge=8, le=512)


def _encoder(settings: MiniLmSettings, runtime: Runtime) -> "Encoder":
    runtime.device()
    from pathcoder_bert import Encoder

    return Encoder(settings.encoder, settings.pieces)


class MiniLmPredictor(Predictor):
    def __init__(self, state: ModelState, encoder: "Encoder") -> None:
        self.classes, self._state, self._encoder = state.classes, state, encoder

    def score(self, reports: Reports, inputs: Sequence[MemberScores]) -> dict[str, np.ndarray]:
        [task], values = self.classes, self._state.values
        return {task: log_softmax(self._encoder.vectors(reports.texts()) @ values["head"] + values["bias"], axis=1)}

    def state(self) -> ModelState:
        return self._state


class MiniLm(Learner[MiniLmSettings]):
    name = "minilm"
    Settings = MiniLmSettings
    reads = ("text",)
    supports = ()
    uses_network_tables = False

    def cost(self, spec: MemberSpec[MiniLmSettings], size: Size) -> Cost:
        pieces = (size.training_reports + size.scored_reports) * spec.settings.pieces
        return Cost(pieces * _OPERATIONS / size.operations_a_second)

    def fit(self, context: FitContext[MiniLmSettings]) -> Predictor:
        from sklearn.linear_model import LogisticRegression

        [task], encoder = context.spec.tasks, _encoder(context.spec.settings, context.runtime)
        data = context.data(task)

        def encoded(part: str) -> tuple[np.ndarray, np.ndarray]:
            rows, labels = data.learnable(part)
            blocks = context.in_batches(lambda reports: [encoder.vectors(reports.texts())], rows)
            return np.concatenate([vectors for [vectors] in blocks]).astype(float), labels

        (vectors, labels), (held, truth) = encoded("train"), encoded("validation")
        mean, spread, heads = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6, []
        model = LogisticRegression(max_iter=300, tol=1e-3, warm_start=True)
        for cost in _COSTS:
            model.set_params(C=cost).fit((vectors - mean) / spread, labels)
            head, bias = np.zeros((len(mean), len(data.codes))), np.zeros(len(data.codes))
            own = slice(-len(model.coef_), None)  # two classes share one row of weights
            head[:, own], bias[own] = (model.coef_ / spread).T, model.intercept_ - model.coef_ @ (mean / spread)
            heads.append((log_softmax(held @ head + bias, axis=1)[np.arange(len(truth)), truth].sum(), head, bias))
            context.pause()
        _, head, bias = max(heads, key=lambda own: own[0])
        values = {"head": head, "bias": bias, "settings": context.spec.settings.model_dump(), "digest": encoder.digest}
        return MiniLmPredictor(ModelState({task: data.codes}, [], values), encoder)

    def load(self, state: ModelState, runtime: Runtime) -> Predictor:
        settings = MiniLmSettings(**state.values["settings"])
        if (encoder := _encoder(settings, runtime)).digest != state.values["digest"]:
            raise InputError(f"{settings.encoder}: is not the encoder that this model was trained with; restore that")
        return MiniLmPredictor(state, encoder)
