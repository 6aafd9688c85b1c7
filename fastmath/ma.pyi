# Written by tools/build/derive.py. Do not edit.
from numpy.ma import *  # noqa: F403
