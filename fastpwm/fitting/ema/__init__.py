"""Posterior ensembles of energy matrices under the error-model-averaged likelihood."""

from fastpwm.fitting.ema.assay import evaluate, panels, predict

__all__ = ["evaluate", "panels", "predict"]
