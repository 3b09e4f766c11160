"""Input that is the same in every run."""

import functools
import random


@functools.cache
def text(size: int) -> bytes:
    """Returns compressible lines."""
    source = random.Random(0)
    words = [
        source.randbytes(source.randint(1, 5)).hex() + source.choice("   \n") for _ in range(500)
    ]
    return "".join(source.choices(words, k=size // 5)).encode()[:size]
