"""SELEX: binding energies from the reads of successive rounds of selection."""

from fastpwm.fitting.selex.prediction import evaluate, panels, predict

__all__ = ["evaluate", "panels", "predict"]
