# Written by tools/build/derive.py. Do not edit.
from numpy.fft import *  # noqa: F403
