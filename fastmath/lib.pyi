# Written by tools/derive.py. Do not edit.
from numpy.lib import *  # noqa: F403
