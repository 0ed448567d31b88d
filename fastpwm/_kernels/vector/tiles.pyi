from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_Doubles = NDArray[np.float64]
_Ints = NDArray[np.int32]
#: Losses, response, ln weight of a site that loses nothing, priors, whether they are shared, the largest.
_Weighing = tuple[Losses, Response, float, NDArray[np.float32] | None, bool, float]

class Response(IntEnum):
    BOLTZMANN = 0
    FERMI_DIRAC = 1
    EXCLUSIVE = 2

class Layout:
    def __init__(self, codes: NDArray[np.uint8], bounds: NDArray[np.int64]) -> None: ...
    def windows(self, width: int) -> NDArray[np.int64]: ...

class Scores:
    def __init__(self, terms: _Ints, columns: _Ints, distant: _Ints, lowest: int) -> None: ...
    def dense(self, layout: Layout, unit: float, out: NDArray[np.float32]) -> None: ...
    def best(
        self, layout: Layout, score: _Ints, place: NDArray[np.int64], near: NDArray[np.int64] | None = None
    ) -> None: ...

class Losses:
    def __init__(self, terms: _Doubles, columns: _Ints, distant: _Doubles) -> None: ...

def partition_sums(layout: Layout, weighing: _Weighing, sums: _Doubles, shifts: _Doubles) -> bool: ...
def window_shares(
    layout: Layout, weighing: _Weighing, sums: _Doubles, shifts: _Doubles, out: NDArray[np.float32]
) -> None: ...
def gradient(
    layout: Layout,
    weighing: _Weighing,
    sums: _Doubles,
    shifts: _Doubles,
    coefficients: _Doubles,
    of_priors: bool,
) -> tuple[_Doubles, _Doubles]: ...
def jacobian(
    layout: Layout,
    weighing: _Weighing,
    sums: _Doubles,
    shifts: _Doubles,
    routes: _Ints,
    out: NDArray[np.float32],
) -> None: ...
