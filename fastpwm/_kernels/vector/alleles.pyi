import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Integers = NDArray[np.int64]

class Matrices:
    def __init__(self, matrices: list[tuple[NDArray[np.int32], NDArray[np.int32], int, float]]) -> None: ...
    def summarise(
        self, codes: _Bytes, starts: _Integers, sizes: _Integers, variants: _Integers, matrices: _Integers
    ) -> tuple[_Integers, _Integers, NDArray[np.float64]]: ...

def shared_ends(codes: _Bytes, starts: _Integers, sizes: _Integers) -> _Integers: ...
def mark_touching(
    hits: NDArray[np.int32],
    bounds: _Integers,
    flank: int,
    matrices: _Integers,
    widths: _Integers,
    marks: _Bytes,
) -> None: ...
