"""Names and seeds that are the same on every machine and in every release."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A hexadecimal digest of JSON-serialisable parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A 64-bit seed determined by the parts alone."""
    return int(digest(*parts)[:16], 16)
