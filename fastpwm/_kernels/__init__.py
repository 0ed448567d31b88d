"""Compiled loops. They know arrays only, and release the GIL."""
