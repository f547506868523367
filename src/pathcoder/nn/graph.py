"""TensorFlow graphs that are traced once for a process and shared by all its models.

A graph traced for each model costs a second. So weights are arguments here, and no size is fixed in a trace.
"""

from collections.abc import Callable, Hashable
from functools import partial, wraps
from typing import Any

import tensorflow as tf

from pathcoder.support.arrays import Floats


def variable(value: Floats | tf.Tensor) -> tf.Variable:
    """A variable whose type holds its rank but not its shape, so that one graph serves any vocabulary."""
    return tf.Variable(value, dtype=tf.float32, shape=[None] * len(value.shape))


def shared_graph(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run `function` as a graph. Positional arguments are constants of the trace; keyword arguments are
    nests of arrays, tensors and `variable`s of any size."""
    traces: dict[Hashable, Any] = {}

    @wraps(function)
    def call(*constants: Hashable, **inputs: Any) -> Any:
        flat = [x if tf.is_tensor(x) else tf.convert_to_tensor(x) for x in tf.nest.flatten(inputs)]
        key = constants, *inputs, *((isinstance(x, tf.Variable), x.dtype, x.shape.rank) for x in flat)
        if key not in traces:
            layout = tf.nest.map_structure(lambda _: 0, inputs)
            graph = tf.function(partial(_call_nested, partial(function, *constants), layout), autograph=False)
            traces[key] = graph.get_concrete_function(*map(_of_any_size, flat))
        return traces[key](*flat)

    return call


def _call_nested(function: Callable[..., Any], layout: dict[str, Any], *flat: tf.Tensor) -> Any:
    return function(**tf.nest.pack_sequence_as(layout, flat))


def _of_any_size(value: tf.Tensor | tf.Variable) -> tf.TensorSpec | tf.Variable:
    return value if isinstance(value, tf.Variable) else tf.TensorSpec([None] * value.shape.rank, value.dtype)
