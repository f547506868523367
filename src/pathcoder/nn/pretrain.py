"""Initial embeddings: pretrained vectors, or ones that already tell which classes a word marks.

From a random start, a word of a rare class gets a handful of updates before training stops. Here each class has a
random direction, and a word starts along those of its classes, the further out the better it marks one.
"""

import numpy as np

from pathcoder.corpus.vocabulary import RESERVED
from pathcoder.nn.batch import Texts
from pathcoder.nn.settings import ModelSettings
from pathcoder.support.arrays import Floats, Ints

#: The length for a word that is in all of one class's reports and in no others.
LENGTH = 3.0
#: The mean length of pretrained vectors.
VECTOR_LENGTH = 1.0


def with_vectors(embedding: Floats, rows: Ints, vectors: Floats) -> Floats:
    """`embedding` with pretrained vectors in some rows. They are centred and scaled alike, whoever trained them."""
    centred = vectors - vectors.mean(axis=0) * (len(vectors) > 1)
    embedding[rows] = centred * (VECTOR_LENGTH / max(np.linalg.norm(centred, axis=1).mean(), 1e-9))
    return embedding


def class_embeddings(texts: Texts, rows: Ints, labels: Ints, settings: ModelSettings, seed: int) -> Floats:
    """[vocabulary, embedding], to add to a new network's embedding.

    `labels` has a row for each of the training `rows` and a column for each head. A negative one is missing.
    """
    from pathcoder.nn.loops import add_outer  # Numba is slow to import

    random = np.random.default_rng([seed, 9])
    embeddings = np.zeros((texts.vocabulary.size, settings.embedding), np.float32)
    best = np.zeros(len(embeddings))
    for head in labels.T:
        labelled = rows[head >= 0]
        anywhere = _reports_with_word(texts, labelled, settings.max_tokens)
        for label in np.unique(head[head >= 0]):
            own = rows[head == label]
            counts = _reports_with_word(texts, own, settings.max_tokens)
            above_chance = counts / len(own) - anywhere / len(labelled)
            words = np.flatnonzero(above_chance > 0)
            # Recall above chance, times precision. Under three reports prove little.
            relevance = above_chance[words] * counts[words] / anywhere[words] * np.minimum(counts[words] / 3, 1)
            add_outer(embeddings, words, relevance, random.standard_normal(settings.embedding))
            best[words] = np.maximum(best[words], relevance)
    embeddings *= (LENGTH * np.sqrt(best) / np.maximum(np.linalg.norm(embeddings, axis=1), 1e-9))[:, None]
    return embeddings


def _reports_with_word(texts: Texts, rows: Ints, max_tokens: int) -> Ints:
    counts = np.zeros(texts.vocabulary.size, np.int64)
    for row in rows.tolist():
        counts[texts.read(row, max_tokens)] += 1  # once, however often a word is repeated
    counts[:RESERVED] = 0
    return counts
