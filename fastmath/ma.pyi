# Written by tools/derive.py. Do not edit.
from numpy.ma import *  # noqa: F403
