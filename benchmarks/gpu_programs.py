"""Our GPU step and plain Keras's, each as one XLA program that can be analysed or run elsewhere.

That a whole step compiles shows too that none of it leaves the device.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from pathcoder.nn.adam import Adam
from pathcoder.nn.batch import Texts
from pathcoder.nn.bench.workload import Workload
from pathcoder.nn.kernel_xla import XlaKernel
from pathcoder.nn.network import Feed
from pathcoder.nn.plain import compiled_textcnn, padded
from pathcoder.nn.textcnn import TextCNN
from pathcoder.support.arrays import Ints

#: Takes TensorFlow's name for a stage, such as "hlo" or "stablehlo", and gives the program at that stage.
Program = Callable[..., Any]


def our_step(workload: Workload, texts: Texts, rows: Ints) -> Program:
    """Forward, backward and Adam on the reports `rows`."""
    model = TextCNN(workload.model, workload.vocabulary, [workload.classes], 0, XlaKernel())
    optimizer, ones = Adam(model.variables, workload.train), np.ones((len(rows), 1))

    def step(feed: Feed) -> tf.Tensor:
        gradients = model.gradients(feed, workload.train.precision)
        optimizer.apply(gradients)
        return gradients.loss

    return _program(step, model.feed(texts, rows, ones.astype(int), ones, ones.repeat(workload.model.features, axis=1)))


def our_prediction(workload: Workload, texts: Texts, rows: Ints) -> Program:
    """The logits of the reports `rows`."""
    model = TextCNN(workload.model, workload.vocabulary, [workload.classes], 0, XlaKernel())
    return _program(model.batch_logits, model.kernel.pack(texts, rows, workload.model))


def plain_step(workload: Workload, texts: Texts, rows: Ints) -> Program:
    """Keras's own training step."""
    model = compiled_textcnn(workload.model, workload.vocabulary, workload.classes, workload.train.learning_rate)
    optimizer: keras.optimizers.Optimizer = model.optimizer
    optimizer.build(model.trainable_variables)
    data = padded(texts, rows, workload.model), np.zeros(len(rows), np.int32)
    model.test_on_batch(*(array[:1] for array in data))  # builds its loss and metrics
    return _program(model.train_step, data)


def _program(function: Callable[[Any], Any], inputs: Any) -> Program:
    compiled = tf.function(function, jit_compile=True, autograph=False)
    program: Program = compiled.experimental_get_compiler_ir(tf.nest.map_structure(tf.convert_to_tensor, inputs))
    return program
