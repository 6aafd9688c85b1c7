# Written by tools/build/derive.py. Do not edit.
from numpy.random import *  # noqa: F403
