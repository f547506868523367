"""The TextCNN, its kernels, optimizer and training loop. `frozen` predicts with no TensorFlow."""

import os

# TensorFlow reads this on import. Its start-up notes would be printed once for each rank.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
