# Written by tools/build/derive.py. Do not edit.
from numpy.rec import *  # noqa: F403
