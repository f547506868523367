"""The TextCNN as a learner: for one task or several, from labels or from a teacher."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pathcoder.corpus.labels import Task
from pathcoder.corpus.vocabulary import RESERVED, UNKNOWN, Vocabulary
from pathcoder.learners.context import FitContext
from pathcoder.learners.learner import Cost, Feature, Learner, MemberSpec, Size
from pathcoder.learners.networks import network_cost, train_network, widen_output
from pathcoder.learners.predictor import Evidence, MemberScores, Output, Predictor, Reports, Runtime, summed
from pathcoder.learners.state import ModelState
from pathcoder.nn.batch import Texts
from pathcoder.nn.pretrain import class_embeddings
from pathcoder.nn.settings import TextCnnSettings
from pathcoder.support.arrays import State, positions
from pathcoder.text.tokenized import Tokenized
from pathcoder.text.word_values import WordValues

if TYPE_CHECKING:
    from pathcoder.nn.frozen import FrozenTextCNN
    from pathcoder.nn.textcnn import TextCNN


class TextCnnPredictor(Predictor):
    def __init__(self, network: "TextCNN | FrozenTextCNN", heads: Mapping[Task, list[str]], words: list[str]) -> None:
        self._network, self._words = network, words
        self.classes = self.heads = heads
        self._last: tuple[Tokenized, Texts] | None = None

    def score(self, reports: Reports, inputs: Sequence[MemberScores]) -> dict[Task, Output]:
        heads = self._network.log_probabilities(self.texts(reports.source), reports.rows)
        return dict(zip(self.heads, map(Output.of, heads), strict=True))

    def evidence(self, reports: Reports, task: Task, codes: Sequence[str]) -> list[Evidence]:
        """A filter's winning window gets its whole term in the code's logit, less the mean over the codes."""
        if task not in self.heads:
            return super().evidence(reports, task, codes)
        head = self._network.variables[f"head_{list(self.heads).index(task)}"].numpy()
        towards = dict(zip(self.heads[task], (head - head.mean(axis=1, keepdims=True)).T, strict=True))
        windows, found = self._network.windows(self.texts(reports.source), reports.rows), []
        for features, starts, ends, code in zip(*windows, codes, strict=True):
            active = np.flatnonzero(terms := features * towards.get(code, 0))
            found.append(summed(zip(*(column[active].tolist() for column in (starts, ends, terms)), strict=True)))
        return found

    def state(self) -> ModelState:
        return ModelState(self.heads, self._words, self._network.get_weights())

    def texts(self, source: Tokenized) -> Texts:
        """The reports as this network reads them."""
        if (last := self._last) is None or last[0] is not source:  # another thread may replace it
            vocabulary = Vocabulary.at(self._rows(source.words), len(self._words))
            self._last = last = source, Texts(source.tokens, source.offsets, vocabulary)
        return last[1]

    @cached_property
    def _rows(self) -> WordValues:
        return WordValues.places(self._words)


class TextCnnLearner(Learner[TextCnnSettings]):
    name = "textcnn"
    Settings = TextCnnSettings
    supports: tuple[Feature, ...] = ("ensemble", "phases", "multitask", "teacher", "fine-tuning")
    is_network = True
    predictor: type[TextCnnPredictor] = TextCnnPredictor

    def cost(self, spec: MemberSpec[TextCnnSettings], size: Size) -> Cost:
        seconds = size.epochs * size.training_tokens * size.train_seconds_a_token
        seconds += size.scored_tokens * size.predict_seconds_a_token
        return network_cost(seconds, spec.model.weight_count(size.words, size.classes), bool(spec.settings.averaging))

    def fit(self, context: FitContext[TextCnnSettings]) -> Predictor:
        from pathcoder.nn.textcnn import TextCNN

        spec, base, kernel = context.spec, context.base, context.runtime.device().kernel
        heads = {task: context.data(task).codes for task in self.labels(spec)}
        words = sorted({*context.words, *base.words}) if base else context.words
        if base:
            network = TextCNN.from_weights(spec.model, widened(base, words, heads), kernel)
        else:
            sizes = [len(codes) for codes in heads.values()]
            network = TextCNN(spec.model, context.vocabulary.size, sizes, context.seed("weights"), kernel)
        predictor = self.predictor(network, heads, words)
        texts, phases = predictor.texts(context.corpus), context.targets(list(heads))
        if spec.settings.class_embeddings and not base:
            training, seed = phases[-1].training, context.seed("embeddings")
            labels = training.labels[..., 0] if context.teachers else training.labels  # the true one comes first
            network.variables["embedding"].assign_add(class_embeddings(texts, training.rows, labels, spec.model, seed))
        if context.teachers:
            network.temperature = context.temperature
        train_network(context, network, texts, phases, spec.settings)
        return predictor

    def load(self, state: ModelState, runtime: Runtime) -> Predictor:
        if runtime.cores:
            from pathcoder.nn.frozen import FrozenTextCNN  # Numba is slow to import
            from pathcoder.nn.kernel_cpu import shared_kernel

            network = FrozenTextCNN(runtime.model, state.values, shared_kernel(runtime.cores))
            return self.predictor(network, state.classes, state.words)
        kernel = runtime.device().kernel
        from pathcoder.nn.textcnn import TextCNN

        return self.predictor(TextCNN.from_weights(runtime.model, state.values, kernel), state.classes, state.words)


def widened(base: ModelState, words: Sequence[str], classes: Mapping[Task, list[str]]) -> State:
    """A new word starts as the unknown word that it was, so the old codes' logits are as before."""
    state, places = dict(base.values), positions(words, base.words)
    state["embedding"] = state["embedding"][[*range(RESERVED), *np.where(places < 0, UNKNOWN, places + RESERVED)]]
    for head, (task, codes) in enumerate(base.classes.items()):
        widen_output(state, f"head_{head}", positions(classes[task], codes))
    return state
