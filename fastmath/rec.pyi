# Written by tools/derive.py. Do not edit.
from numpy.rec import *  # noqa: F403
