"""Codes free-text cancer pathology reports. `pathcoder.api` is the Python interface."""

from pathcoder.support.version import VERSION as __version__

__all__ = ["__version__"]
