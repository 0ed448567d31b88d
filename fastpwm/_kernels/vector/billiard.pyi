import numpy as np
from numpy.typing import ArrayLike, NDArray

class Billiard:
    proposals: int
    def __init__(
        self,
        normals: NDArray[np.float64],
        offsets: NDArray[np.float64],
        starts: ArrayLike,
        slots: ArrayLike,
        bins: ArrayLike,
        experiments: ArrayLike,
        prior: ArrayLike,
    ) -> None: ...
    def fly(
        self,
        position: NDArray[np.float64],
        velocities: NDArray[np.float64],
        duration: float,
        coldness: float,
        seed: int,
        most_proposals: int,
    ) -> float: ...
