import numpy as np
from numpy.typing import NDArray

class Losses:
    best: float
    worst: float
    def __init__(self, values: NDArray[np.float64], targets: NDArray[np.int32]) -> None: ...
    def cumulative(
        self, frequencies: NDArray[np.float64], step: float, per_entry: int, entries: int
    ) -> NDArray[np.float64]: ...
