"""The same network as anyone would write it in Keras: the yardstick for our results and our speed."""

from collections.abc import Sequence

import keras
import numpy as np

from pathcoder.corpus.vocabulary import PAD
from pathcoder.nn.batch import Texts
from pathcoder.nn.settings import ModelSettings
from pathcoder.support.arrays import Ints


def plain_textcnn(settings: ModelSettings, vocabulary: int, classes: Sequence[int]) -> keras.Model:
    """A model from `padded` reports to each head's logits."""
    layers = keras.layers
    tokens = keras.Input((settings.max_tokens + max(settings.widths),), dtype="int32")
    embedded = layers.Embedding(vocabulary, settings.embedding, name="embedding")(tokens)
    convolutions = [
        layers.Conv1D(settings.filters, width, activation="relu", name=f"branch_{branch}")(embedded)
        for branch, width in enumerate(settings.widths)
    ]
    pooled = layers.Concatenate()([layers.GlobalMaxPooling1D()(responses) for responses in convolutions])
    features = layers.Dropout(settings.dropout)(pooled)
    return keras.Model(tokens, [layers.Dense(size, name=f"head_{i}")(features) for i, size in enumerate(classes)])


def compiled_textcnn(settings: ModelSettings, vocabulary: int, classes: int, learning_rate: float) -> keras.Model:
    """The same with one head, ready to train."""
    model = plain_textcnn(settings, vocabulary, [classes])
    model.compile(keras.optimizers.Adam(learning_rate), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def padded(texts: Texts, rows: Ints, settings: ModelSettings) -> Ints:
    """The reports `rows`, cut to `max_tokens` and padded to one length."""
    batch = np.full((len(rows), settings.max_tokens + max(settings.widths)), PAD, np.int32)
    for line, row in zip(batch, rows, strict=True):
        tokens = texts.read(row, settings.max_tokens)
        line[: len(tokens)] = tokens
    return batch
