"""A file's bytes, unless they would swamp the memory."""

import gzip
import zipfile
from pathlib import Path

from riskbench.errors import InputError
from riskbench.limits import MAX_EXPANSION, MAX_TEXT_BYTES

_BLOCK_BYTES = 1 << 24


def read_content(path: Path) -> bytes:
    """Unpacked, if it is a gzip file."""
    if path.suffix.lower() != ".gz":
        _check_bytes(path.stat().st_size, path.stat().st_size)
        return path.read_bytes()
    blocks, size = [], 0
    with path.open("rb") as packed, gzip.open(packed) as file:
        while block := file.read(_BLOCK_BYTES):
            blocks.append(block)
            size += len(block)
            _check_bytes(size, packed.tell())
    return b"".join(blocks)


def check_archive(path: Path) -> None:
    """Most workbooks are zip files."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(part.file_size for part in archive.infolist()), path.stat().st_size)


def _check_bytes(size: int, packed: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"it holds over {MAX_TEXT_BYTES:,} bytes of text. Keep fewer rows or columns.")
    if size > max(2 * _BLOCK_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit. Save it as plain CSV."
        )
