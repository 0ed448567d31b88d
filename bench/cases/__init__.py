"""Timed comparisons, one module per area of the product. See bench/harness.py."""
