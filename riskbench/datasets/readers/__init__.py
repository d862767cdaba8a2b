"""Reading a table in two steps: `read_table` gives its cells, and `typed_frame` says what they mean."""

from riskbench.datasets.readers.cells import CellReader, typed_frame
from riskbench.datasets.readers.files import read_table

__all__ = ["CellReader", "read_table", "typed_frame"]
