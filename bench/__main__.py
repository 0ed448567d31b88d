"""python -m bench"""

from __future__ import annotations

import os

# Every contender gets one core, unless a benchmark asks for more.
for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[_name] = "1"

from bench.runner import main  # noqa: E402

main(prog_name="python -m bench")
