# Written by tools/build/derive.py. Do not edit.
from numpy.strings import *  # noqa: F403
