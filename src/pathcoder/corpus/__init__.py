"""From files of reports to a tokenized corpus, its folds and its vocabularies."""
