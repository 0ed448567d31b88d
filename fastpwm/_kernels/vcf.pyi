from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Field(IntEnum):
    CHROM = 0
    ID = 2
    REF = 4
    ALT = 6
    POS = 8
    LINE = 9
    NEW_CHROM = 10
    FIELDS = 11

def split_lines(block: bytes) -> tuple[NDArray[np.int64], int, int]: ...
