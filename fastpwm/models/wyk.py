"""WYK coordinates (Stormo 2011): three numbers per position and nine per pair, none of them redundant.

Each base is a corner of a tetrahedron, with +1 on the axes weak (A, T), pyrimidine (C, T) and keto (G, T).
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError
from fastpwm.models.gauges import fix_gauge
from fastpwm.models.terms import Floats, Terms

#: Rows A, C, G, T; columns W, Y, K.
WYK = np.array([[1.0, -1, -1], [-1, 1, -1], [-1, -1, 1], [1, 1, 1]])
WYK.flags.writeable = False

Pairs = Iterable[tuple[int, int]]


def to_wyk(terms: Terms) -> Floats:
    """The coefficients of `terms`: a constant, W, Y, K for each column, then WW, WY ... KK for each pair.

    Pairs come in sorted order. The constant is the mean value of all sites.
    """
    centred, constant = fix_gauge(terms, "mean")
    pairs = [(WYK.T @ table @ WYK / 16).ravel() for table in centred.pairs.values()]
    return np.concatenate([[constant], (centred.singles @ WYK / 4).ravel(), *pairs])


def from_wyk(coefficients: ArrayLike, pairs: Pairs = ()) -> Terms:
    """The terms with these coefficients, laid out as `to_wyk` gives them for the pairs of columns `pairs`."""
    values, pairs = np.asarray(coefficients, dtype=np.float64), sorted(pairs)
    end = values.size - 9 * len(pairs)
    if values.ndim != 1 or end < 4 or end % 3 != 1:
        raise InputError(
            f"found coefficients of shape {values.shape}; "
            f"expected a constant, 3 for each position and 9 for each of {len(pairs)} pairs"
        )
    tables = WYK @ values[end:].reshape(-1, 3, 3) @ WYK.T
    return Terms(values[1:end].reshape(-1, 3) @ WYK.T, dict(zip(pairs, tables, strict=True))) + values[0]


def wyk_features(sites: NDArray[np.integer], pairs: Pairs = ()) -> Floats:
    """The design matrix of base codes (n, width): its product with coefficients is each site's value."""
    corners = WYK[sites]
    products = [(corners[:, i, :, None] * corners[:, j, None, :]).reshape(-1, 9) for i, j in sorted(pairs)]
    return np.hstack([np.ones((len(sites), 1)), corners.reshape(len(sites), 3 * sites.shape[1]), *products])
