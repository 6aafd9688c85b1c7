# Written by tools/derive.py. Do not edit.
from numpy.polynomial import *  # noqa: F403
