"""Histograms and `minmax`.

A histogram takes three steps: the `Range` of the values, edges and their `Binning`, and totals for each slot.
The first and last can be done chunk by chunk: ranges merge, and totals add.
"""

from .front import histogram, minmax, self_binning_histogram

__all__ = ["histogram", "minmax", "self_binning_histogram"]
