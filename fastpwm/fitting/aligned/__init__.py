"""Regression on aligned sites, which Spec-seq, affinity and one-hybrid fits share."""
