"""Random streams derived from names, so that adding one changes no other."""

from __future__ import annotations

import hashlib

import numpy as np


def stream_key(seed: int, *names: str) -> int:
    """Return 63 bits that depend only on the seed and the names."""
    text = "\0".join([str(seed), *names])
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def random_stream(seed: int, *names: str) -> np.random.Generator:
    return np.random.default_rng(stream_key(seed, *names))
