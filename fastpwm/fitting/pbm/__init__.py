"""Protein binding microarrays: BEEML-PBM (Zhao & Stormo 2011), and extensions that the data must support."""

from fastpwm.fitting.pbm.evaluation import evaluate, panels, predict

__all__ = ["evaluate", "panels", "predict"]
