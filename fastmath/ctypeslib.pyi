# Written by tools/build/derive.py. Do not edit.
from numpy.ctypeslib import *  # noqa: F403
