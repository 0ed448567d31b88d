"""Planes that put points on their positive side: the perceptron's, and the one of widest margin."""

from __future__ import annotations

import numpy as np

from fastpwm.models.terms import Floats

_BLOCK = 256
#: Where separation takes longer than this, `nearest_point` is the quicker way to settle it.
_STEPS = 8000


def perceptron(points: Floats) -> tuple[Floats, bool]:
    """Add each point on the wrong side to the weights, in turn, until none is left (Stormo et al. 1982).

    Gives the weights and True, or if it gives up, their average over time and False.
    """
    weights, total = np.zeros((2, points.shape[1]))
    at = clean = 0
    for _ in range(_STEPS + 5 * len(points) // _BLOCK):
        wrong = points[at : at + _BLOCK] @ weights <= 0
        if wrong[first := int(wrong.argmax())]:
            weights += points[at + first]
            total += weights
            at, clean = (at + first + 1) % len(points), 0
        elif (clean := clean + len(wrong)) < len(points):
            at = (at + len(wrong)) % len(points)
        else:
            return weights, True
    return total / abs(total).max(initial=1e-9), False


def nearest_point(points: Floats, caps: Floats) -> tuple[Floats, float]:
    """The weighted mean of the points that is nearest to the origin, with no weight above its cap.

    It is the normal of the plane of widest margin. Also gives the margin: the product with it that every
    point reaches, except those at their caps. The method is a primal-dual interior point, in which each
    step solves a system with one row per dimension, however many points there are.
    """
    shares = caps / caps.sum()
    prices, margin = np.ones((2, len(points))), 0.0
    signs = np.array([[1.0], [-1.0]])
    for _ in range(200):
        nearest, room = shares @ points, np.array([shares, caps - shares])
        excess = points @ nearest - margin
        gap = (prices * room).sum()
        if gap < 1e-7 * (nearest @ nearest) + 1e-11 and abs(excess - prices[0] + prices[1]).max() < 1e-6:
            break
        pushes, ease = 0.1 * gap / room.size / room, 1 / (prices / room).sum(axis=0)
        sides = np.column_stack([pushes[0] - pushes[1] - excess, np.ones(len(points))]) * ease[:, None]
        scaled = points * np.sqrt(ease)[:, None]
        inner = np.linalg.solve(scaled.T @ scaled + np.eye(points.shape[1]), points.T @ sides)
        free, forced = (sides - ease[:, None] * (points @ inner)).T
        of_margin = (1 - shares.sum() - free.sum()) / forced.sum()
        of_room = signs * (free + of_margin * forced)
        of_prices = pushes - prices - prices / room * of_room
        step = 0.99 / max(0.99, (-of_room / room).max(), (-of_prices / prices).max())
        shares, prices, margin = (
            shares + step * of_room[0],
            prices + step * of_prices,
            margin + step * of_margin,
        )
    return shares @ points, margin
