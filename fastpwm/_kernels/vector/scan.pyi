import numpy as np
from numpy.typing import NDArray

class Program:
    def __init__(self, labels: int) -> None: ...
    def add(
        self,
        label: int,
        scores: NDArray[np.int32],
        distant: NDArray[np.int32],
        losses: NDArray[np.float64],
        threshold: int,
        budget: float,
    ) -> None: ...
    def build_index(self) -> bool: ...
    def scan(
        self, codes: NDArray[np.uint8] | bytes, start: int, stop: int, capacity: int
    ) -> tuple[NDArray[np.int32], int]: ...
