"""Training a TextCNN: for one task or several, from labels or from a teacher."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pathcoder.corpus.labels import ICDO_TASKS
from pathcoder.corpus.splits import Split
from pathcoder.corpus.task_data import TaskData, union
from pathcoder.corpus.vocabulary import Vocabulary
from pathcoder.deploy.stored import Stored
from pathcoder.methods.phases import Stage
from pathcoder.nn.batch import Texts
from pathcoder.nn.pretrain import class_embeddings
from pathcoder.nn.textcnn import TextCNN
from pathcoder.nn.trainer import Examples
from pathcoder.runner.apprentice import Apprentice, Lesson, Trained
from pathcoder.runner.distillation import taught
from pathcoder.study.fine_tuning import widened_textcnn


def learn_textcnn(apprentice: Apprentice) -> Trained:
    member, job, corpus, base = apprentice.member, apprentice.design.job, apprentice.design.corpus, apprentice.base
    heads = {task: apprentice.data(task) for task in (ICDO_TASKS if member.kind == "recode" else member.heads)}
    classes = {task: head.codes for task, head in heads.items()}
    vocabulary = apprentice.vocabulary(member.heads)
    words = [corpus.words[word] for word in vocabulary.words]
    if base:
        words = sorted({*words, *base.words})
        vocabulary = Vocabulary.named({word: row for row, word in enumerate(words)}, corpus.words)
        network = TextCNN.from_weights(job.model, widened_textcnn(base, words, classes), apprentice.kernel)
    else:
        sizes = [len(codes) for codes in classes.values()]
        network = TextCNN(job.model, vocabulary.size, sizes, apprentice.seed("weights"), apprentice.kernel)

    texts, lessons = Texts(corpus.tokens, corpus.offsets, vocabulary), _lessons(apprentice, list(heads.values()))
    if apprentice.definition.aids.class_embeddings and not base:
        training, seed = lessons[-1][0], apprentice.seed("embeddings")
        network.variables["embedding"].assign_add(
            class_embeddings(texts, training.rows, training.labels, job.model, seed)
        )
    if member.inputs:
        network.temperature = apprentice.definition.temperature
        lessons = [(taught(apprentice, training, classes[member.task]), stopping) for training, stopping in lessons]
    apprentice.fit(network, texts, lessons, apprentice.definition.aids)
    return apprentice.trained(Stored(member.kind, classes, words, network.get_weights()), vocabulary)


def lesson(data: TaskData, stage: Stage, random: np.random.Generator) -> Lesson:
    """A stage's rows. Validation keeps to the stage's classes, and is neither cut nor weighted."""
    training, validation = examples([data], "train"), examples([data], "validation")
    chosen = training.take(stage.select(training.labels[:, 0], data.ranks, random))
    return (
        Examples(chosen.rows, chosen.labels, stage.weights(chosen.labels[:, 0])[:, None]),
        validation.take(np.flatnonzero(stage.covers(data.ranks[validation.labels[:, 0]]))),
    )


def examples(heads: Sequence[TaskData], part: Split) -> Examples:
    """The part's reports that some head can learn from."""
    return _relabelled(Examples(union(head.learnable(part)[0] for head in heads), np.empty(0, int)), heads)


def _lessons(apprentice: Apprentice, heads: Sequence[TaskData]) -> list[Lesson]:
    member = apprentice.member
    if len(member.heads) > 1:
        return [(examples(heads, "train"), examples(heads, "validation"))]
    # The stages of a network that is to be recoded go by the ICCC subgroup, which is none of its heads.
    data = apprentice.data(member.task)
    randoms = (np.random.default_rng(apprentice.seed("rows", phase)) for phase in range(len(member.stages)))
    lessons = (lesson(data, stage, random) for stage, random in zip(member.stages, randoms, strict=True))
    return [(_relabelled(training, heads), _relabelled(stopping, heads)) for training, stopping in lessons]


def _relabelled(chosen: Examples, heads: Sequence[TaskData]) -> Examples:
    return replace(chosen, labels=np.column_stack([head.places(chosen.rows) for head in heads]))
