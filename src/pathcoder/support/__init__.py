"""Errors, atomic files, hashes, settings and progress. Nothing here knows of cancer."""
