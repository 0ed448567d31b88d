import numpy as np
from numpy.typing import NDArray

def shuffle_runs(codes: NDArray[np.uint8], k: int, seed: int) -> None: ...
