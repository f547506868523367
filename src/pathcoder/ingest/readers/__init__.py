"""One module for each file format. Each turns a stream into `Entry`s, and knows nothing of how codes are spelled."""
