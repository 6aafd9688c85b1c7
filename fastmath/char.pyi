# Written by tools/build/derive.py. Do not edit.
from numpy.char import *  # noqa: F403
