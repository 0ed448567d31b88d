"""Motif files of other tools. `source.py` says what a reader is, and `reading.py` lists them."""

import lazy_loader

# Scanning needs no writer, and start-up stays short without them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
