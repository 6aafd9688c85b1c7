# Written by tools/build/derive.py. Do not edit.
from numpy.dtypes import *  # noqa: F403
