"""A pretrained BERT encoder, run from its published files by the TensorFlow that pathcoder has already."""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import tensorflow as tf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pathcoder.api import InputError

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@cache
class Encoder:
    """`source` is a model's name on Hugging Face, or a folder with its three files."""

    def __init__(self, source: str, pieces: int) -> None:
        try:
            config, tokenizer, weights = (_file(source, name) for name in _FILES)
            #: Of its weights. A saved model records it, and is refused by another encoder.
            self.digest = hashlib.sha256(weights.read_bytes()).hexdigest()
        except (OSError, ValueError) as error:
            raise InputError(
                f"minilm.encoder: {source} could not be had ({type(error).__name__}); "
                f"give a model's name, or a folder with {', '.join(_FILES)}"
            ) from None
        self._config, self._pieces = json.loads(config.read_text()), pieces
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._weights = {name: tf.constant(value) for name, value in load_file(weights).items()}
        self._encode = tf.function(self._mean_state, input_signature=[tf.TensorSpec([None], tf.int32)])
        self._known: dict[bytes, np.ndarray] = {}

    def vectors(self, texts: list[str]) -> np.ndarray:
        """One at a time, so none depends on its batch. They are kept, since every fold and task asks again."""
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        for key, text in zip(keys, texts, strict=True):
            if key not in self._known:
                self._known[key] = self._encode(self.pieces(text)).numpy()
        return np.reshape([self._known[key] for key in keys], (-1, self._config["hidden_size"]))

    def pieces(self, text: str) -> np.ndarray:
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._pieces)
        return np.array(self._tokenizer.encode(text).ids, np.int32)

    def _mean_state(self, ids: tf.Tensor) -> tf.Tensor:
        weights, heads = self._weights, self._config["num_attention_heads"]
        size = self._config["hidden_size"] // heads

        def dense(name: str, values: tf.Tensor) -> tf.Tensor:
            return tf.matmul(values, weights[f"{name}.weight"], transpose_b=True) + weights[f"{name}.bias"]

        def normal(name: str, values: tf.Tensor) -> tf.Tensor:
            mean, variance = tf.nn.moments(values, [-1], keepdims=True)
            scaled = (values - mean) * tf.math.rsqrt(variance + self._config["layer_norm_eps"])
            return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

        kinds = ("word", "position", "token_type")
        words, places, types = (weights[f"embeddings.{kind}_embeddings.weight"] for kind in kinds)
        state = normal("embeddings", tf.gather(words, ids) + places[: tf.size(ids)] + types[0])
        for at in (f"encoder.layer.{layer}" for layer in range(self._config["num_hidden_layers"])):
            query, key, value = (
                tf.transpose(tf.reshape(dense(f"{at}.attention.self.{name}", state), [-1, heads, size]), [1, 0, 2])
                for name in ("query", "key", "value")
            )
            mixed = tf.nn.softmax(tf.matmul(query * size**-0.5, key, transpose_b=True)) @ value
            mixed = tf.reshape(tf.transpose(mixed, [1, 0, 2]), [-1, heads * size])
            state = normal(f"{at}.attention.output", state + dense(f"{at}.attention.output.dense", mixed))
            hidden = tf.nn.gelu(dense(f"{at}.intermediate.dense", state))
            state = normal(f"{at}.output", state + dense(f"{at}.output.dense", hidden))
        return tf.reduce_mean(state, axis=0)


def _file(source: str, name: str) -> Path:
    return Path(source, name) if Path(source).is_dir() else Path(hf_hub_download(source, name))
