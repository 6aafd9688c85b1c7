"""The manual: its examples, its reference page and its figure."""
