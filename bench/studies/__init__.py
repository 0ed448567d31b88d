"""Accuracy on real data. Each module prints a table of the manual: `python -m bench.studies.NAME`."""
