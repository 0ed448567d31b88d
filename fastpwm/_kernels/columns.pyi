import numpy as np
from numpy.typing import NDArray

def fill_hits(
    rows: NDArray[np.int32],
    bounds: NDArray[np.int64],
    origins: NDArray[np.int64],
    first_segment: int,
    lookup: NDArray[np.int64],
    units: NDArray[np.float64],
    tails: NDArray[np.float64],
    offset: int,
    segment: NDArray[np.int32],
    start: NDArray[np.int64],
    motif: NDArray[np.int32],
    reverse: NDArray[np.uint8],
    score: NDArray[np.float64],
    pvalue: NDArray[np.float64],
) -> None: ...
def gather_ranges(
    values: NDArray[np.uint8], starts: NDArray[np.int64], bounds: NDArray[np.int64]
) -> NDArray[np.uint8]: ...
def site_letters(
    codes: NDArray[np.uint8], starts: NDArray[np.int64], reverse: NDArray[np.uint8], bounds: NDArray[np.int64]
) -> NDArray[np.uint8]: ...
def best_rows(
    segment: NDArray[np.int32], motif: NDArray[np.int32], score: NDArray[np.float64], motifs: int
) -> NDArray[np.int64]: ...
