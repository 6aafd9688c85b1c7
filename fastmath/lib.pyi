# Written by tools/build/derive.py. Do not edit.
from numpy.lib import *  # noqa: F403
