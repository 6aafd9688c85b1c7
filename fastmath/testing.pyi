# Written by tools/build/derive.py. Do not edit.
from numpy.testing import *  # noqa: F403
