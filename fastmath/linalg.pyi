# Written by tools/build/derive.py. Do not edit.
from numpy.linalg import *  # noqa: F403
