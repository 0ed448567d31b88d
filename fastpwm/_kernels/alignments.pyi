import numpy as np
from numpy.typing import ArrayLike, NDArray

_Doubles = NDArray[np.float64]
_Singles = NDArray[np.float32]
_Bytes = NDArray[np.uint8]

PIECE_SIZE: int

def log_gamma(values: ArrayLike) -> _Doubles: ...
def sum_placements(
    shares: _Singles, scales: _Doubles, bounds: NDArray[np.int64], width: int
) -> tuple[_Doubles, _Doubles]: ...
def site_probabilities(chances: _Doubles, width: int) -> _Doubles: ...
def draw_sites(chances: _Doubles, width: int, seed: int) -> NDArray[np.intp]: ...
def score_substrings(
    codes: _Bytes, count: int, width: int, reward: int, bonuses: _Bytes, worth: _Singles, both_strands: bool
) -> _Singles: ...
