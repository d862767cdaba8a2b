"""Seeds that depend on names, never on the order in which work is done."""

from hashlib import blake2b


def derive_seed(seed: int, *names: object) -> int:
    """A 31-bit seed for one named use of `seed`."""
    text = "\0".join(map(str, (seed, *names)))
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest()) >> 1
