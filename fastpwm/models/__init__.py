"""Motifs, score matrices, energy models, backgrounds and p-values."""
