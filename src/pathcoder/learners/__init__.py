"""The contract between a kind of model and the rest of the suite, and the built-in kinds."""
