# Written by tools/build/derive.py. Do not edit.
from numpy.exceptions import *  # noqa: F403
