"""Our training step and prediction, timed beside plain padded Keras."""
