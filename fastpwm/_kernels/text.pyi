from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Style(IntEnum):
    LABEL = 0
    INTEGER = 1
    DECIMAL = 2
    SCIENTIFIC = 3
    PRECISE = 4

def format_rows(columns: list[Any], rows: int) -> NDArray[np.uint8]: ...
