"""Files to and from models, sequences and plain columns."""
