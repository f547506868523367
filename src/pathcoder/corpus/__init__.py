"""The HDF5 store of tokenized reports, with its labels, folds and vocabularies."""
