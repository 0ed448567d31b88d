"""Sequences as base codes: 0 to 3 for A, C, G and T, and UNKNOWN for any other letter and between records."""
