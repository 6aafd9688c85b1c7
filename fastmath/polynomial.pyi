# Written by tools/build/derive.py. Do not edit.
from numpy.polynomial import *  # noqa: F403
