import numpy as np
from numpy.typing import NDArray

class BadText(ValueError): ...

class Parser:
    line: int
    records: int
    def __init__(self, mask_lowercase: bool, plain: bool) -> None: ...
    def feed(
        self, block: bytes, last: bool
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64], bytes, NDArray[np.int64]]: ...

def encode_records(
    records: list[str | bytes], record: int, offset: int, limit: int, mask_lowercase: bool
) -> tuple[NDArray[np.uint8], NDArray[np.int64], int, int]: ...
def count_words(codes: NDArray[np.uint8], stop: int, length: int) -> NDArray[np.int64]: ...
