"""Short digests that are the same on every machine and in every Python version."""

import hashlib
import json
from typing import Any


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def digest(value: Any) -> str:
    """Digest anything that JSON can hold."""
    return digest_bytes(json.dumps(value, sort_keys=True).encode())
