import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Integers = NDArray[np.int64]

def copy(values: _Bytes, starts: _Integers, sizes: _Integers, out: _Bytes, places: _Integers) -> None: ...
def fill(value: int, sizes: _Integers, out: _Bytes, places: _Integers) -> None: ...
def read(file: int, starts: _Integers, sizes: _Integers, out: _Bytes, places: _Integers) -> None: ...
def decode_lines(
    text: _Bytes, table: _Bytes, lines: _Integers, sizes: _Integers, out: _Bytes, places: _Integers
) -> int: ...

class Indexer:
    records: list[tuple[bytes, int, int, int, int]]
    regular: bool
    def feed(self, block: bytes) -> None: ...
