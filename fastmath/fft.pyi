# Written by tools/derive.py. Do not edit.
from numpy.fft import *  # noqa: F403
