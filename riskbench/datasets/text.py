"""Bytes as text, for tables, pedigrees and suites alike."""

from charset_normalizer import from_bytes

from riskbench.errors import InputError

_USUAL = ["utf_8", "utf_16", "cp1252"]


def decode(content: bytes, encoding: str | None = None) -> str:
    # With next to no sample to rank by, the first encoding that fits every byte wins. Ranking would take
    # short UTF-8 with a sign such as € for Windows-1252.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=[encoding] if encoding else _USUAL,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        tried = f"the `encoding` {encoding!r}" if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"it is not text in {tried}. Save it as UTF-8, which needs no setting.")
    return str(match)
