# Written by tools/derive.py. Do not edit.
from numpy.linalg import *  # noqa: F403
