"""Results as text, data frames and files."""
