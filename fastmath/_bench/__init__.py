"""Measuring speed and error. `python -m fastmath bench`, the tools, the tests and asv share this."""
