# Written by tools/derive.py. Do not edit.
from numpy.random import *  # noqa: F403
